import { cleanUp } from './cleanup.ts';

afterEach(() => cleanUp('test'));
afterAll(() => cleanUp('file'));
