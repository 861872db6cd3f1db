import { lambdaPlatform } from '../../shared/aws/lambda-platform.ts';
import { controlHandler } from './handler.ts';

export const handler = controlHandler(lambdaPlatform());
