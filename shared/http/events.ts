import type {
  APIGatewayEventRequestContextIAMAuthorizer,
  APIGatewayEventRequestContextJWTAuthorizer,
  APIGatewayEventRequestContextV2,
  APIGatewayProxyEventV2WithRequestContext,
  Context,
} from 'aws-lambda';

/** An HTTP API event (payload 2.0), behind either kind of authorizer or none. */
export type ApiEvent = APIGatewayProxyEventV2WithRequestContext<
  APIGatewayEventRequestContextV2 & {
    authorizer?: Partial<
      APIGatewayEventRequestContextIAMAuthorizer & APIGatewayEventRequestContextJWTAuthorizer
    >;
  }
>;

export interface ApiResult {
  statusCode: number;
  headers: Record<string, string>;
  body: string;
}

export type ApiHandler = (event: ApiEvent, context: Context) => Promise<ApiResult>;
