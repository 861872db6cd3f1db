import { CfnOutput, Names, Stack } from 'aws-cdk-lib';
import type { HttpApi } from 'aws-cdk-lib/aws-apigatewayv2';
import type { Alarm, Dashboard } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import type { Route } from '../../shared/api/route.ts';
import { createAlarms } from './alarms.ts';
import { accessSchema, checked, checkProps } from './check-props.ts';
import { scheduleCleanup } from './cleanup-schedule.ts';
import { concurrencyPlan } from './concurrency.ts';
import { createDashboard } from './dashboard.ts';
import { FunctionSettings } from './function-settings.ts';
import { createFunctions, type Functions } from './functions.ts';
import {
  engineRoutes,
  grantInvoke,
  identityOf,
  invokeArn,
  policyHolderOf,
  routesOf,
  userNameOf,
} from './grants.ts';
import { Api } from './http-api.ts';
import { createEngineWorker } from './launchers/engine-worker.ts';
import { createManagedConfig } from './managed-config.ts';
import type { GrantOptions, PrincipalAccess, SluiceProps } from './props.ts';
import { createSignals } from './signals.ts';
import { createBucket, createTable } from './stores.ts';

/** All of Sluice: the API, its functions and stores, the cleanup, the alarms and a dashboard. */
export class Sluice extends Construct {
  /** What clients take as `SLUICE_URL`. */
  readonly url: string;
  readonly api: HttpApi;
  readonly table: ITable;
  readonly bucket: IBucket;
  readonly functions: Functions;
  /** The function that starts and stops engines, if there are launchers. */
  readonly engineWorker?: LambdaFunction;
  readonly alarms: Alarm[];
  readonly dashboard: Dashboard;
  readonly #settings: FunctionSettings;
  readonly #takesIam: boolean;

  constructor(scope: Construct, id: string, givenProps: SluiceProps = {}) {
    super(scope, id);
    const props = checkProps(this.node.path, givenProps);
    const name = props.name ?? Names.uniqueResourceName(this, { maxLength: 64, separator: '-' });
    const plan = concurrencyPlan(props);
    const table = createTable(this, props);
    const bucket = createBucket(this, props);
    const settings = new FunctionSettings(this, props, {
      deployment: name,
      tableName: table.tableName,
      bucketName: bucket.bucketName,
      retentionDays: props.retentionDays,
      heldWaiters: plan.heldWaiters,
      syncsPerSecond: plan.syncsPerSecond,
      holdsLaunches: false,
    });
    const parts = { props, plan, settings, table, bucket };
    const functions = createFunctions(this, parts);
    this.engineWorker = createEngineWorker(this, parts, functions);
    const api = new Api(this, { name, props, plan, functions });
    // No query is admitted under the default limits while the first deployment is under way.
    api.stage.node.addDependency(createManagedConfig(this, functions.configure, props.config));
    scheduleCleanup(this, functions['lease-cleanup']);
    const signals = createSignals(name, api, table, functions);

    this.url = api.url;
    this.api = api.httpApi;
    this.table = table;
    this.bucket = bucket;
    this.functions = functions;
    this.alarms = createAlarms(this, signals, props, this.engineWorker);
    this.dashboard = createDashboard(this, signals, this.alarms);
    this.#settings = settings;
    this.#takesIam = props.auth.type === 'iam';

    this.#output('Url', 'SLUICE_URL, for the CLI and the SDK', this.url);
    this.#output('Region', 'AWS_REGION, to sign for behind a custom domain', Stack.of(this).region);
    this.#output('DashboardName', 'The CloudWatch dashboard', this.dashboard.dashboardName);
    if (this.#takesIam) {
      this.#output(
        'InvokeArn',
        'Callers need execute-api:Invoke on this',
        invokeArn(this.api, '*'),
      );
    }
    if (api.domainName) {
      this.#output(
        'DomainTarget',
        'Where the domain must point',
        api.domainName.regionalDomainName,
      );
    }
  }

  /** Lets a role or user act as itself. */
  grantUser(grantee: IGrantable, options: GrantOptions = {}): Grant {
    return this.#grant(grantee, routesOf('user'), { ...options, role: 'user' });
  }

  /** Lets it also act for any user, as a query gateway does. */
  grantService(grantee: IGrantable, options: GrantOptions = {}): Grant {
    return this.#grant(grantee, routesOf('service'), { ...options, role: 'service' });
  }

  /** Lets it also change the configuration, pause queues, revoke leases and drain engines. */
  grantAdmin(grantee: IGrantable, options: GrantOptions = {}): Grant {
    return this.#grant(grantee, routesOf('admin'), { ...options, role: 'admin' });
  }

  /** Lets it register an engine whose token it holds, send heartbeats and report a stop. */
  grantEngine(grantee: IGrantable): Grant {
    return this.#grant(grantee, engineRoutes, {});
  }

  #grant(grantee: IGrantable, allowed: Route[], given: PrincipalAccess): Grant {
    if (!this.#takesIam) {
      throw new Error(
        `${this.node.path}: takes tokens, not IAM callers. Give roles with auth.adminGroups, auth.serviceGroups or principals.`,
      );
    }
    const access = checked(this.node.path, accessSchema, given);
    const needsName = access.role !== 'user' || access.groups.length > 0;
    const identity = identityOf(this, grantee);
    if (!needsName) return grantInvoke(this.api, identity, allowed);
    this.#settings.grant(userNameOf(identity), access);
    return grantInvoke(this.api, policyHolderOf(this, identity), allowed);
  }

  #output(id: string, description: string, value: string): void {
    // Directly in a stack, ids are unique, so the key can be one that scripts may rely on.
    const isTopLevel = Stack.isStack(this.node.scope);
    const key = isTopLevel ? this.node.id.replaceAll(/[^A-Za-z0-9]/g, '') + id : undefined;
    new CfnOutput(this, id, { key, description, value });
  }
}
