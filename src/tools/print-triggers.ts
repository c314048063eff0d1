import { triggersSql } from '../db/schema/triggers.js';

console.log(triggersSql());
