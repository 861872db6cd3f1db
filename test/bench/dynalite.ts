// The embedded DynamoDB on a loopback port, so that a relay can stand in front of it.
import dynalite from 'dynalite';
import { listenOnLoopback } from '../../infra/local/listen.ts';

console.log(await listenOnLoopback(dynalite({ createTableMs: 0 }), 0));
