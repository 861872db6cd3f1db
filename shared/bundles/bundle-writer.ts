import type { Readable } from 'node:stream';
import type { Finding } from '../api/finding.ts';
import { attemptState, type Job } from '../jobs/job.ts';
import { attemptError, jobView } from '../jobs/job-view.ts';
import type { Platform } from '../platform/platform.ts';
import { admissionFacts } from '../profiles/diagnosis/admission-facts.ts';
import { diagnose } from '../profiles/diagnosis/diagnose.ts';
import { executionOf } from '../profiles/diagnosis/execution.ts';
import { outcomeOf, type Profile } from '../profiles/dremio/profile.ts';
import { writeExact } from '../profiles/json/exact-json.ts';
import { sumOf } from '../profiles/json/fields.ts';
import type { PartStore } from '../profiles/storage/part-store.ts';
import { Archive } from './archive.ts';
import { BundlePieces } from './bundle-pieces.ts';
import { type AttemptSources, objectsIn } from './bundle-sources.ts';
import type { Bundle } from './bundle-store.ts';
import { header } from './header.ts';
import { logLines } from './log-lines.ts';
import { Redactor } from './redactor.ts';
import { type Totals, totalsOf } from './totals.ts';

interface BundleOrder {
  bundle: Bundle;
  job: Job;
  sources: AttemptSources[];
  salt: string;
}

const manifestFormat = 1;

const trusting = (fields: string) => ({ trusted: new Set(fields.split(' ')) });
const trustedInJob = trusting('jobId state createdAt startedAt endedAt endCode workloadClass');
const trustedInFindings = trusting('kind summary advice operator operatorType thread evidence');
const trustedInLogs = trusting('timestamp levelName');

/** Writes one bundle. Besides the last attempt's profile, it holds one at a time in memory. */
export class BundleWriter {
  readonly #platform: Platform;
  readonly #pieces: BundlePieces;
  readonly #order: BundleOrder;
  readonly #archive: Archive;
  readonly #redactor: Redactor;
  readonly #readings = new Map<number, { findings: Finding[]; totals: Totals }>();

  constructor(platform: Platform, parts: PartStore, order: BundleOrder) {
    this.#platform = platform;
    this.#pieces = new BundlePieces(platform, parts, order.job);
    this.#order = order;
    this.#archive = new Archive(order.bundle.createdAt);
    this.#redactor = new Redactor(order.bundle.redaction, order.salt);
  }

  stream(): Readable {
    return this.#archive.stream(() => this.#addEntries());
  }

  /** Once the stream has ended, its size. */
  get sizeBytes(): number {
    return this.#archive.sizeBytes;
  }

  async #addEntries(): Promise<void> {
    const { bundle, sources } = this.#order;
    const { deployment } = this.#platform.settings;
    const job = this.#pieces.withoutLateSecrets(jobView(this.#order.job, bundle.createdAt));
    const sender = { ...this.#pieces.withoutLateSecrets({ ...bundle.submission }), deployment };
    const last = sources.at(-1);
    const redactJob = this.#redactor.learn(job, trustedInJob);
    const lastProfile = last && (await this.#attemptProfile(last));
    redactJob();
    this.#redactor.redact(sender);

    const facts = { ...bundle, job, submission: sender, deployment: sender.deployment };
    const totals = last && this.#readings.get(last.attempt.attempt)?.totals;
    await this.#archive.add(
      'header.json',
      writeExact(header({ ...facts, profile: lastProfile ?? {}, totals })),
    );
    for (const each of sources) {
      await this.#addAttempt(each, each === last ? lastProfile : await this.#attemptProfile(each));
    }
    const attempts = sources.map(({ attempt: { attempt } }) => ({
      attempt,
      findings: this.#readings.get(attempt)?.findings,
    }));
    await this.#addReport('diagnosis.json', { findings: attempts.at(-1)?.findings, attempts, job });
    await this.#addReport('manifest.json', {
      format: manifestFormat,
      jobId: job.jobId,
      createdAt: new Date(bundle.createdAt).toISOString(),
      redaction: bundle.redaction,
      files: this.#archive.files,
      masked: {
        credentials: sumOf(objectsIn(sources), ({ credentialsMasked }) => credentialsMasked),
        ...this.#redactor.summary(),
      },
      missing: this.#pieces.missing,
    });
  }

  async #addAttempt(sources: AttemptSources, profile: Profile | undefined): Promise<void> {
    const { attempt, prepareParts } = sources;
    const name = profileName(attempt.attempt);
    if (profile) await this.#archive.add(name, writeExact(profile));
    if (prepareParts) {
      const prepared = await this.#pieces.profile(`prepare_${name}`, prepareParts);
      this.#redactor.redact(prepared);
      if (prepared) await this.#archive.add(`prepare_${name}`, writeExact(prepared));
    }
    if (attemptState(attempt) === 'failed' || (profile && outcomeOf(profile) === 'failed')) {
      await this.#addLog(sources);
    }
  }

  /** Diagnoses the attempt while its profile is still whole, then redacts both. */
  async #attemptProfile({ attempt, parts }: AttemptSources): Promise<Profile | undefined> {
    const { job, bundle } = this.#order;
    const profile = await this.#pieces.profile(profileName(attempt.attempt), parts);
    const whole = profile ?? {};
    const execution = executionOf(whole);
    const findings = diagnose(whole, admissionFacts(job, attempt, bundle.createdAt), execution);
    this.#readings.set(attempt.attempt, { findings, totals: totalsOf(whole, execution) });
    this.#redactor.redact(profile);
    this.#redactor.redact(findings, trustedInFindings);
    return profile;
  }

  /** Like Dremio's, it is a run of JSON objects, and has one with a message even with no logs. */
  async #addLog({ attempt, logs }: AttemptSources): Promise<void> {
    const name = `log_attempt_${attempt.attempt}.json`;
    const lines = logLines(await this.#pieces.logRecords(name, logs));
    if (lines.length === 0) this.#pieces.miss(name, 'No logs are stored. It holds only the error.');
    const message = attemptError(this.#order.job, attempt) ?? 'No logs were sent.';
    const written = lines.length > 0 ? lines : [{ message }];
    this.#redactor.redact(written, trustedInLogs);
    await this.#archive.add(name, [Buffer.from(written.map(toLine).join(''))]);
  }

  #addReport(name: string, report: object): Promise<void> {
    return this.#archive.add(name, [Buffer.from(`${JSON.stringify(report, null, 2)}\n`)]);
  }
}

const profileName = (attempt: number) => `profile_attempt_${attempt}.json`;
const toLine = (line: object) => `${JSON.stringify(line)}\n`;
