import { createAdmission } from '../../shared/admission/admission.ts';
import { lambdaPlatform } from '../../shared/aws/lambda-platform.ts';
import { ConfigSource } from '../../shared/config/config-source.ts';
import { configureHandler } from './handler.ts';

const platform = lambdaPlatform();

export const handler = configureHandler(createAdmission(platform, new ConfigSource(platform)));
