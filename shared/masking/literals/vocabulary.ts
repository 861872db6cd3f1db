/**
 * The words that are known to be safe: those of SQL, of plans, and of engines' errors and logs.
 * In a bundle's free text, any other word that is no name from the query is masked.
 */

const wordsOf = (text: string) => new Set(text.trim().split(/\s+/));

/** Kept in SQL at every level. Words that often name a table or a column are left out. */
export const sqlKeywords = wordsOf(`
  all alter analyze and any array as asc at between bigint binary boolean both by call case cast char
  collate column commit copy create cross cube current current_date current_time current_timestamp
  date day decimal default delete desc describe distinct double drop else end escape except exists
  explain extract false fetch filter first float following for from full function grant group
  grouping having hour if ilike in inner insert int integer intersect interval into is join last
  lateral leading left like limit matched materialized merge minute month natural next not null
  nulls numeric offset on only optimize or order outer over partition pivot preceding precision
  qualify range real recursive refresh rename replace revoke right rollback rollup row rows second
  select set sets show smallint some table tablesample then time timestamp tinyint to trailing true
  truncate unbounded union unnest unpivot update use using vacuum values varbinary varchar view when
  where window with within year
`);

const functions = `
  abs add agg approx avg ceil coalesce concat contains convert corr count dense diff epoch flatten
  floor format greatest lag lead least length listagg lower lpad ltrim max md5 median min mod ndv now
  ntile nullif nvl percentile position power random rank regexp round rpad rtrim split sqrt star
  stddev substr substring sum trim trunc try upper variance
`;

const plans = `
  accelerate acceleration accelerator accum accumulate activate affinity aggregate aggregation
  analysis anti arrow asof assignment async attr attribute avro batch bit blacklist block blockwise
  bloom boost bridge broadcast bucket build cache calcite callback cardinality carryover catalog
  coercion col committer compact compile complex computation cond condition const constant correlate
  cost cpu crel csv cte cumulative dataset decorrelate delim delta demux dictionary dir distribution
  dist dremio drel duck duckdb db dummy dynamic easy elastic enforce equal estimate evaluate
  evaluation excel exchange expansion expr expression extra filesystem flight footer fragment
  gandiva gather generation generic hash hashcomputation hashtable heuristic hive iceberg ideal
  identifier inlist item jdbc json layout literal logical lookup loop lopt manifest materialization
  mongo multi mux nested nomatch normalize odbc oob op operator optimization optimizer parallel
  parallelism parquet perfect phase physical piecewise plan planner pre preallocate precopy
  predicate prel preload presto probe project projection prune pullup pushdown receiver reduce
  reflection rehash rel relational remover rewrite rle robin rowcount rowgroup rpc sarg scan screen
  selection semi sender seq sequential shuffle sink slice sort spill splice stage stream sub
  subquery substitution swap top transformation transitive trino ungrouped unordered varlen vector
  vectorize victim writer
`;

/** Those of Trino's, Postgres's and Spark's plans and files. */
const otherPlans = `
  accessor accumulable accumulator adapter adaptive aqe average builtin callsite children codegen
  collect collection columnar consumer criteria currentrow dependency descriptor description
  deterministic digest ensure factor global hashpartitioning histogram isnotnull jit locale locality
  nullability ordering payload principal replicate requirement reservation reuse revocable routine
  scheme self spark speculative strategy summary suppress timezone unboundedpreceding utilization
  wall windowspecdefinition
`;

const prose = `
  a able abort about above accept access account acquire action active actual address admin after
  again against agent ago alias alive allocate allocation allocator allow already also although
  always ambiguous amount an another answer api app appear append application apply are aren argument
  arithmetic around ask assert assertion assign attempt auth authenticate authentication authorize
  auto available await aws azure back background bad base basic be because become been before begin
  behind being below big bind body bool bound broken buffer busy but byte can cancel canceled
  cancellation cancelled cannot capacity catch caught cause certificate change channel character
  check checksum child chunk circuit class clause clean cleanup clear cli client clock close cloud
  cluster code codec com command comment compare compatible complete compress compression compute
  concurrent config configuration configure conflict connect connection connector constraint consume
  contact contain content context continue control conversion coordinator core correct corrupt could
  couldn counter crash credential critical data database dead deadline deadlock debug decode
  decompression define definition delay denied deny depth deserialize detail detect did didn
  different direct directory disable disconnect disk divide division do does doesn domain don done
  down download downstream drain driver due duplicate duration during each early either elapsed
  element empty enable encode encounter endpoint engine enough enqueue enterprise entries entry
  environment eof error event every exceed exception exec execute execution executor exhaust exist
  exit expect expire export extend external fabric factory fail failure fast fatal fault feature few
  field file final find finish fix flag flush folder forbidden force foreman found frame free fs
  garbage gave gc general get give given go gone got grpc had handle handler hang hard has have head
  header health heap heartbeat held help here high hit hold host how http https id idle ignore
  illegal implement import incompatible incomplete inconsistent incorrect increase index info
  information init initial initialize input instance instead insufficient internal interrupt invalid
  invoke io isn issue it iteration its java job just jvm keep key kill kind known label large late
  latency later layer leak lease less level line link list listen load local location lock log logger
  login long look lose loss lost low made main major make malformed manager many map mark master
  match maximum may mem memory message metadata metastore method metric might millis minimum minor
  mismatch miss mix mode modified modify more most move ms much multiple must n name nanos native
  near need negative net network never new no node non none normal note nothing notice ns num number
  object occur occurred of off ok old once one oom open operand operation option optional org origin
  original other out outage output outside overflow own owner page pack packet parameter parent
  parse parser part partial pass password past path pause peak peer pending per perform permission
  pipe pipeline place please point pointer policy poll pool port positive possible post prefix
  prepare present preview previous primary priority privilege problem proceed process produce
  profile progress properties property protocol provide proxy public pull push put queries query
  queue quota raise ran rate raw reach read reader ready reason receive reconnect record recover
  recursion ref reference refuse region register reject relation release remain remote remove repeat
  reply report request require reserve reset resize resolve resource respond response rest restart
  result resume retries retrieval retrieve retry return reverse role root route rule run runtime s3
  safe same sample save scalar scale schedule scheduler schema scope search secret security see seek
  semantic send sent serial serialize server service session setting setup share short should shut
  shutdown side signal signature simple since single size skip sleep slot slow small snapshot so
  socket source space specific specified sql ssl stack stale standard start state statement
  statistic stats status step still stop storage store string struct stuck submit succeed success
  successful successfully such supplied support switch symbol sync syntax sys system tag take taken
  target task tcp temp temporary terminate test text than that the their there these they this
  thread threshold throttle through throw thrown timeout timer tls token too took total trace
  transaction transfer transient transport tried trigger two type ui unable unauthorized unavailable
  uncaught uncompressed undefined under unexpected unique unit unknown unless unmatched unreachable
  unrecognized unresolved unresponsive unsupported until unused up upload upon upstream uri url
  usage user utf util val valid validate validation value variable verbose verify version via
  violation virtual wait want warn warning was wasn way we went were what whether which while who
  whole why width will without won work worker workload would write written wrong wrote yet you your
  zero zone zookeeper
`;

const known = new Set([...sqlKeywords, ...wordsOf(functions + plans + otherPlans + prose)]);

const maxWordLength = 80;
const part = /[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+|[^\w$]+/g;
const ending = /(?:ing|ed|er|es|ly|s)$/;

/** Whether a word is known, or is made of known words as `HashAgg` and `SPILL_COUNT` are. */
export function isKnownWord(word: string): boolean {
  if (known.has(word.toLowerCase())) return true;
  if (word.length > maxWordLength) return false;
  return partsOf(word).every(isKnownPart);
}

export function partsOf(word: string): string[] {
  return word.match(part) ?? [];
}

function isKnownPart(text: string): boolean {
  const word = text.toLowerCase();
  const stem = word.replace(ending, '');
  const stems = [stem, `${stem}e`, stem.replace(/i$/, 'y'), stem.replace(/(.)\1$/, '$1')];
  return known.has(word) || (stem.length >= 2 && stem !== word && stems.some((s) => known.has(s)));
}
