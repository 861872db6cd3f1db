import { App, Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { environmentStack } from './environment-stack.ts';

const app = new App();
Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
try {
  environmentStack(app);
} catch (error) {
  console.error((error as Error).message);
  process.exit(1);
}
