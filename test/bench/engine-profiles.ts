// Real engines' files, grown to about so many bytes by repeating what a larger query has more of.
import { realJson, realText } from '../profiles/real-files.ts';

const copies = (item, bytes, indent) =>
  Array(Math.ceil(bytes / JSON.stringify(item, null, indent).length)).fill(item);

function withMoreTasks(outputStage, bytes) {
  const [stage] = outputStage.subStages;
  stage.tasks = copies(stage.tasks[0], bytes);
  return outputStage;
}

export const engineShapes = {
  trino(bytes) {
    const info = realJson('trino/tuned/skew.join.json');
    withMoreTasks(info.outputStage, bytes);
    return { full: JSON.stringify(info) };
  },

  'trino event'(bytes) {
    const event = realJson('trino-event/tuned/skew.join.json');
    // Each quote inside the string takes two bytes.
    event.metadata.payload = JSON.stringify(
      withMoreTasks(JSON.parse(event.metadata.payload), bytes * 0.9),
    );
    return { full: JSON.stringify(event) };
  },

  postgres(bytes) {
    const [{ Plan, ...rest }] = realJson('postgres/tuned/none.join.json');
    const plan = { ...Plan, 'Node Type': 'Append', Plans: copies(Plan, bytes * 0.85, 2) };
    return { full: JSON.stringify([{ Plan: plan, ...rest }], null, 2) };
  },

  duckdb(bytes) {
    const root = realJson('duckdb/tuned/none.join.json');
    return {
      full: JSON.stringify(
        { ...root, children: copies(root.children[0], bytes * 0.9, 4) },
        null,
        4,
      ),
    };
  },

  spark(bytes) {
    const log = realText('spark/tuned/none.join.jsonl');
    const tasks = log.match(/^\{"Event":"SparkListenerTask.*\n/gm).join('');
    return { full: log + tasks.repeat(Math.ceil(bytes / tasks.length)) };
  },
};
