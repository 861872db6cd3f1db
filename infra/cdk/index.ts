export type { ConfigDocument } from '../../shared/config/config.ts';
export type {
  CustomDomain,
  GrantOptions,
  IamAuth,
  JwtAuth,
  PrincipalAccess,
  SluiceProps,
} from './props.ts';
export { Sluice } from './sluice.ts';
