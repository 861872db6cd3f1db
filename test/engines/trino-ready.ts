// A launcher's readiness command. Trino says that it has started before its node can take a query.
import { runQuery } from './trino.ts';

await runQuery(process.argv[2], 'SELECT count(*) FROM tpch.tiny.nation');
