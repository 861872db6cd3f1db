import { localConsole } from '../../clients/console/server/site.ts';
import { launchChromium } from '../console/browser.ts';
import { seededRandom } from '../simulation/seeded-random.ts';
import { httpCaller } from '../support/http-caller.ts';
import { sendLog } from '../usage/queries.ts';
import { bodyOf, percentile, secret, withStillServer } from './rig.ts';

const [minuteMs, hourMs, dayMs] = [60_000, 3_600_000, 86_400_000];

const questions = {
  'by user': 'by=user',
  'by queue': 'by=queue',
  'by shape': 'by=shape',
  "one user's shapes": 'by=shape&user=user-7',
  'by user, each day': 'by=user&step=1d',
  'by user, each day in brief': 'by=user&step=1d&briefRows=5',
  'by queue, each hour': 'by=queue&step=1h',
};

/**
 * A month of usage over HTTP, with the server and its stores in this process. The queries go through
 * `sync` and the cleanup. The month starts just after midnight, which is the worst case: it is read
 * as 59 minutes, 23 hours and 29 days. Every user runs queries in two queues in each of those.
 */
export function benchUsage({ users = 1000, shapesPerUser = 4, perUserDay = 40 } = {}) {
  return withStillServer({ site: localConsole }, async ({ url, consoleLink, clock, cleanUp }) => {
    const service = httpCaller(url, { secret, user: 'gateway', groups: ['sluice-services'] });
    const random = seededRandom(1);
    const midnight = Math.floor(clock.now() / dayMs - 29) * dayMs;
    const times = (count, stepMs) =>
      Array.from({ length: count }, (_, n) => midnight + (n + 1) * stepMs);
    const load = [
      ...times(59, minuteMs).map((time) => [time, 2]),
      ...times(23, hourMs).map((time) => [time, Math.min(6, perUserDay)]),
      ...times(29, dayMs).map((time) => [time, perUserDay]),
    ];
    let queries = 0;
    for (const [time, perUser] of load) {
      const ended = Array.from({ length: users * perUser }, (_, n) => {
        const [user, turn] = [n % users, Math.floor(n / users)];
        const table = (user * 7 + (turn % shapesPerUser)) % 500;
        return {
          user: `user-${user}`,
          queue: turn % 2 ? 'SMALL' : 'LARGE',
          shape: { id: `shape-${table}`, text: `select * from t${table} where id = ?` },
          waitMs: random.chance(0.5) ? 0 : 2 ** (random.fraction() * 12),
          runMs: 2 ** (random.fraction() * 16),
        };
      });
      queries += ended.length;
      await sendLog(service, ended, time);
      await cleanUp();
    }

    const figures = {};
    const from = new Date(midnight + minuteMs).toISOString();
    for (const [name, question] of Object.entries(questions)) {
      const elapsed = [];
      let usage;
      while (elapsed.length < 5) {
        const start = performance.now();
        usage = bodyOf(await service.get(`/v1/usage?from=${from}&${question}`));
        elapsed.push(Math.round(performance.now() - start));
      }
      const { total, rows } = usage;
      if (total.queries !== (question.includes('user=') ? queries / users : queries)) {
        throw new Error(`${name}: ${total.queries} of ${queries} queries were counted.`);
      }
      figures[name] = {
        queries: total.queries,
        rows: rows.length,
        medianMs: percentile(elapsed, 0.5),
      };
    }
    return { ...figures, 'the console': await timeConsole(consoleLink, from) };
  });
}

/** Opens the month in Chromium, and turns a page. Chromium reports only tasks of over 50 ms. */
async function timeConsole(link, from) {
  const browser = await launchChromium();
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    page.setDefaultTimeout(300_000);
    await page.goto(link);
    await page.getByText('Slots in use').waitFor();
    await page.evaluate(`window.longTasksMs = [];
      new PerformanceObserver((list) => longTasksMs.push(...list.getEntries().map((task) => task.duration)))
        .observe({ type: 'longtask' })`);
    const start = performance.now();
    await page.goto(new URL(`/#/usage?from=${from}`, link).href);
    await page.locator('.usage tbody').waitFor();
    const openMs = Math.round(performance.now() - start);
    await page.locator('.pager button').last().click();
    await page.getByText('26–50').waitFor();
    return { openMs, longTasksMs: await page.evaluate('longTasksMs') };
  } finally {
    await browser.close();
  }
}
