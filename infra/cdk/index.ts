export type { ConfigDocument } from '../../shared/config/config.ts';
export type {
  EcsLauncherProps,
  EmrServerlessLauncherProps,
  LauncherProps,
  WorkerNetwork,
} from './launchers/props.ts';
export type {
  CustomDomain,
  GrantOptions,
  IamAuth,
  JwtAuth,
  PrincipalAccess,
  SluiceProps,
} from './props.ts';
export { Sluice } from './sluice.ts';
