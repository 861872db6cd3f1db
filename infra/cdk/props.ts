import type { ICertificate } from 'aws-cdk-lib/aws-certificatemanager';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IHostedZone } from 'aws-cdk-lib/aws-route53';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { ConfigDocument } from '../../shared/config/config.ts';
import type { Role } from '../../shared/core/caller.ts';
import type { LauncherProps, WorkerNetwork } from './launchers/props.ts';

export interface SluiceProps {
  /**
   * Names the deployment in metrics and support bundles. No two in a region may share one.
   * @default made from the construct's path
   */
  readonly name?: string;

  /**
   * How API Gateway authenticates callers.
   * @default IAM
   */
  readonly auth?: IamAuth | JwtAuth;

  /**
   * Roles and groups, by the ARN of an IAM role or user, or by the user name in a token. It changes
   * no IAM policy: the grant methods do that too.
   * @default every caller is a plain user
   */
  readonly principals?: Record<string, PrincipalAccess>;

  /**
   * The configuration document, or the path of a YAML or JSON file that holds it. Each deployment
   * that changes it applies it, and `PUT /v1/config` answers 409.
   * @default admins own the configuration
   */
  readonly config?: ConfigDocument | string;

  /**
   * How long jobs and their profiles are kept.
   * @default 30
   */
  readonly retentionDays?: number;

  /**
   * How long logs are kept. It must be a period that CloudWatch Logs offers.
   * @default 30
   */
  readonly logRetentionDays?: number;

  /**
   * Whether the table, the bucket and the logs outlive the stack. It also turns on the table's
   * point-in-time recovery and deletion protection.
   * @default true
   */
  readonly retainData?: boolean;

  /**
   * Encrypts the table and the bucket.
   * @default keys that AWS owns
   */
  readonly encryptionKey?: IKey;

  /** @default only the `execute-api` address */
  readonly domain?: CustomDomain;

  /**
   * Is told when an alarm goes off, and when it clears.
   * @default the alarms notify nobody
   */
  readonly alarmTopic?: ITopic;

  /**
   * How long a query may wait in a queue that is not paused before an alarm goes off.
   * @default 15
   */
  readonly stuckQueueMinutes?: number;

  /**
   * How much of the account's Lambda concurrency to reserve for leases and pools: 20 or more. It
   * raises the rate limits, and lets waiters' calls be held open. AWS keeps 100 unreserved, so the
   * account's quota must be at least that much higher.
   * @default none, and the rate limits fit a new account's quota of 10
   */
  readonly reservedConcurrency?: number;

  /**
   * How many queues may have waiters at once. They share the calls that can be held open.
   * @default the number of queues in `config`, or else 4
   */
  readonly busyQueues?: number;

  /**
   * The most memory that any function gets: 512 or more. Some new accounts allow no more than 512.
   * Large profiles and bundles then run slowly, or out of memory.
   * @default each function gets what it needs, which is at most 3,008
   */
  readonly maxMemoryMb?: number;

  /**
   * How Sluice starts and stops engines, by engine type.
   * @default callers launch their own engines
   */
  readonly launchers?: Record<string, LauncherProps>;

  /**
   * Puts the launchers' worker in a VPC, from which it can call `ready` URLs.
   * @default it is in no VPC
   */
  readonly workerNetwork?: WorkerNetwork;
}

/** Callers sign their requests with AWS credentials of this account. */
export interface IamAuth {
  readonly type: 'iam';
}

/** Callers send a token from an OpenID Connect issuer. */
export interface JwtAuth {
  readonly type: 'jwt';
  /** Exactly as in the tokens' `iss` claim. */
  readonly issuer: string;
  /** A token's `aud` (or, without one, its `client_id`) must be one of these. */
  readonly audience: string[];
  /**
   * A token must have one of these scopes. That keeps ID tokens out.
   * @default any token for the audience will do
   */
  readonly scopes?: string[];
  /**
   * The claim that names the user. It must be one that users cannot edit.
   * @default 'sub'
   */
  readonly userClaim?: string;
  /** @default 'groups' */
  readonly groupsClaim?: string;
  /**
   * The issuer's groups whose members are admins.
   * @default ['sluice-admins']
   */
  readonly adminGroups?: string[];
  /**
   * The issuer's groups whose members are services.
   * @default ['sluice-services']
   */
  readonly serviceGroups?: string[];
}

export interface GrantOptions {
  /** For rules to match, and for engines that a group shares. */
  readonly groups?: string[];
}

export interface PrincipalAccess extends GrantOptions {
  /** @default 'user' */
  readonly role?: Role;
}

export interface CustomDomain {
  /** Such as `sluice.example.com`. */
  readonly name: string;
  /** For that name, in the stack's region. */
  readonly certificate: ICertificate;
  /**
   * Gets an alias record.
   * @default you point the name at the `DomainTarget` output
   */
  readonly hostedZone?: IHostedZone;
}
