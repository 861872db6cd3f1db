/** Runs one part of the benchmark. If it fails, so does the command, but the other parts still run. */
export async function attempt(name, work) {
  const startedAt = performance.now();
  try {
    const result = await work();
    console.error(`${name}: done in ${Math.round((performance.now() - startedAt) / 1000)} s`);
    return result;
  } catch (error) {
    console.error(`${name}: failed:`, error);
    process.exitCode = 1;
    return { error: error.message.split('\n')[0] };
  }
}
