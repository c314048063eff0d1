import { startEmbeddedDatabase } from '../../dist/cli/embedded-database.js';

process.on('disconnect', () => process.exit());
process.send((await startEmbeddedDatabase()).url);
