import type { Readable } from 'node:stream';
import type { Diagnosis } from '../api/finding.ts';
import { attemptState, type Job } from '../jobs/job.ts';
import { attemptError, jobView } from '../jobs/job-view.ts';
import type { Platform } from '../platform/platform.ts';
import { admissionFacts } from '../profiles/diagnosis/admission-facts.ts';
import { diagnose } from '../profiles/diagnosis/diagnose.ts';
import { outcomeOf, type Profile } from '../profiles/dremio/profile.ts';
import { readDremio } from '../profiles/formats/dremio.ts';
import { writeExact, writeExactLines } from '../profiles/json/exact-json.ts';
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

/** An attempt's entries, redacted. */
interface AttemptFiles {
  profile?: Profile;
  engineFile?: { name: string; content: Iterable<Buffer> };
}

const manifestFormat = 1;

const trusting = (fields: string) => ({ trusted: new Set(fields.split(' ')) });
const trustedInJob = trusting('jobId state createdAt startedAt endedAt endCode workloadClass kind');
const trustedInFindings = trusting(
  'kind summary advice operator operatorType tables thread evidence',
);
const trustedInLogs = trusting('timestamp levelName');

/** Writes one bundle. Besides the last attempt's files, it holds one attempt's at a time in memory. */
export class BundleWriter {
  readonly #platform: Platform;
  readonly #pieces: BundlePieces;
  readonly #order: BundleOrder;
  readonly #archive: Archive;
  readonly #redactor: Redactor;
  readonly #readings = new Map<number, { diagnosis: Diagnosis; totals: Totals }>();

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
    const lastFiles = last ? await this.#attemptFiles(last) : {};
    redactJob();
    this.#redactor.redact(sender);

    const facts = { ...bundle, job, submission: sender, deployment: sender.deployment };
    const totals = last && this.#readings.get(last.attempt.attempt)?.totals;
    await this.#archive.add(
      'header.json',
      writeExact(header({ ...facts, profile: lastFiles.profile ?? {}, totals })),
    );
    for (const each of sources) {
      await this.#addAttempt(each, each === last ? lastFiles : await this.#attemptFiles(each));
    }
    const attempts = sources.map(({ attempt: { attempt } }) => ({
      attempt,
      ...this.#readings.get(attempt)?.diagnosis,
    }));
    const { findings, cannotJudge } = attempts.at(-1) ?? {};
    await this.#addReport('diagnosis.json', { findings, cannotJudge, attempts, job });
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

  async #addAttempt(sources: AttemptSources, { profile, engineFile }: AttemptFiles): Promise<void> {
    const { attempt, prepareParts } = sources;
    const name = profileName(attempt.attempt);
    if (profile) await this.#archive.add(name, writeExact(profile));
    if (engineFile) await this.#archive.add(engineFile.name, engineFile.content);
    if (prepareParts) {
      const prepared = await this.#pieces.profile(`prepare_${name}`, prepareParts);
      this.#redactor.redact(prepared);
      if (prepared) await this.#archive.add(`prepare_${name}`, writeExact(prepared));
    }
    if (attemptState(attempt) === 'failed' || (profile && outcomeOf(profile) === 'failed')) {
      await this.#addLog(sources);
    }
  }

  /** Reads the attempt's files while they are still whole, then redacts them and what was read. */
  async #attemptFiles({ attempt, parts }: AttemptSources): Promise<AttemptFiles> {
    const { job, bundle } = this.#order;
    const name = profileName(attempt.attempt);
    const profile = await this.#pieces.profile(name, parts);
    const own = await this.#pieces.engineFile(name, parts);
    const query = own ? own.format.read(own.document) : profile && readDremio(profile);
    const totals = totalsOf(profile ?? {}, query);

    const redactOwn = own && this.#redactor.learnEngineFile(own.document, own.format);
    this.#redactor.redact(profile);
    if (query) this.#redactor.redactQuoted(query);
    const diagnosis = diagnose(query, admissionFacts(job, attempt, bundle.createdAt));
    this.#redactor.redact(diagnosis.findings, trustedInFindings);
    this.#readings.set(attempt.attempt, { diagnosis, totals });
    if (!own || !query) return { profile };

    const document = redactOwn?.();
    const stem = `${query.engine}_attempt_${attempt.attempt}`;
    const engineFile = own.format.isLines
      ? { name: `${stem}.jsonl`, content: writeExactLines([document].flat()) }
      : { name: `${stem}.json`, content: writeExact(document) };
    return { profile, engineFile };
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
