import { Validations } from 'aws-cdk-lib';
import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway';
import * as gateway from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpIamAuthorizer, HttpJwtAuthorizer } from 'aws-cdk-lib/aws-apigatewayv2-authorizers';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import { ARecord, RecordTarget } from 'aws-cdk-lib/aws-route53';
import { ApiGatewayv2DomainProperties } from 'aws-cdk-lib/aws-route53-targets';
import { Construct } from 'constructs';
import { type Route, routeKey } from '../../shared/api/route.ts';
import { routes } from '../../shared/api/routes.ts';
import type { CheckedProps } from './check-props.ts';
import type { ConcurrencyPlan } from './concurrency.ts';
import type { Functions } from './functions.ts';
import type { CustomDomain } from './props.ts';
import { createLogGroup } from './stores.ts';

interface Parts {
  name: string;
  props: CheckedProps;
  plan: ConcurrencyPlan;
  functions: Functions;
}

/** No header and no query string, since those may hold secrets. */
const accessLogFields = {
  requestId: '$context.requestId',
  time: '$context.requestTimeEpoch',
  ip: '$context.identity.sourceIp',
  route: '$context.routeKey',
  status: '$context.status',
  lambdaStatus: '$context.integrationStatus',
  latencyMs: '$context.responseLatency',
  error: '$context.error.message',
  lambdaError: '$context.integrationErrorMessage',
};

/** The route table as an HTTP API. */
export class Api extends Construct {
  readonly httpApi: gateway.HttpApi;
  readonly stage: gateway.HttpStage;
  readonly accessLogs: ILogGroup;
  readonly domainName?: gateway.DomainName;
  readonly url: string;

  constructor(scope: Construct, parts: Parts) {
    super(scope, 'Api');
    const { name, props, plan } = parts;
    this.httpApi = new gateway.HttpApi(this, 'Http', { apiName: name, createDefaultStage: false });
    const httpRoutes = this.#addRoutes(parts);
    // Any group outside this prefix takes room in a resource policy that the whole account shares.
    this.accessLogs = createLogGroup(this, props, `/aws/vendedlogs/sluice/${this.httpApi.apiId}`);
    this.domainName = props.domain && this.#addDomain(props.domain);
    this.url = props.domain ? `https://${props.domain.name}` : this.httpApi.apiEndpoint;

    // The default stage, since a named one would put its name in front of every path.
    this.stage = new gateway.HttpStage(this, 'Stage', {
      httpApi: this.httpApi,
      autoDeploy: true,
      domainMapping: this.domainName && { domainName: this.domainName },
      throttle: { rateLimit: plan.defaultRate, burstLimit: burst(plan.defaultRate) },
      accessLogSettings: {
        destination: new gateway.LogGroupLogDestination(this.accessLogs),
        format: AccessLogFormat.custom(
          JSON.stringify({
            ...accessLogFields,
            caller:
              props.auth.type === 'iam'
                ? '$context.identity.userArn'
                : '$context.authorizer.claims.sub',
          }),
        ),
      },
    });
    (this.stage.node.defaultChild as gateway.CfnStage).routeSettings = Object.fromEntries(
      [...plan.routeRates].map(([route, rate]) => [
        routeKey(route),
        { ThrottlingRateLimit: rate, ThrottlingBurstLimit: burst(rate) },
      ]),
    );
    // API Gateway refuses settings for a route that is not there yet.
    this.stage.node.addDependency(...httpRoutes);
  }

  #addRoutes({ props: { auth }, functions }: Parts): gateway.HttpRoute[] {
    const signedIn =
      auth.type === 'iam'
        ? { authorizer: new HttpIamAuthorizer() }
        : {
            authorizer: new HttpJwtAuthorizer('Jwt', auth.issuer, { jwtAudience: auth.audience }),
            authorizationScopes: auth.scopes,
          };
    return Object.entries(functions).flatMap(([name, handler]) => {
      const integration = new HttpLambdaIntegration(name, handler, {
        scopePermissionToRoute: false,
      });
      const served = Object.values<Route>(routes).filter(({ lambda }) => lambda === name);
      return served.flatMap(({ path, method, role }) => {
        const added = this.httpApi.addRoutes({
          path,
          methods: [gateway.HttpMethod[method]],
          integration,
          ...(role !== 'anyone' && signedIn),
        });
        for (const open of role === 'anyone' ? added : []) {
          Validations.of(open).acknowledge({
            id: 'AwsSolutions-APIG4',
            reason: 'The health check is for probes. It reads nothing, and its answer is fixed.',
          });
        }
        return added;
      });
    });
  }

  #addDomain({ name, certificate, hostedZone }: CustomDomain): gateway.DomainName {
    const domain = new gateway.DomainName(this, 'Domain', {
      domainName: name,
      certificate,
      securityPolicy: gateway.SecurityPolicy.TLS_1_2,
    });
    if (hostedZone) {
      const { regionalDomainName, regionalHostedZoneId } = domain;
      const alias = new ApiGatewayv2DomainProperties(regionalDomainName, regionalHostedZoneId);
      new ARecord(this, 'Alias', {
        zone: hostedZone,
        recordName: `${name}.`,
        target: RecordTarget.fromAlias(alias),
      });
    }
    return domain;
  }
}

/** One second's worth, up to the lowest burst that any region gives an account. */
const burst = (rate: number) => Math.min(rate, 1250);
