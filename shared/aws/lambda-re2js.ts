type Library = typeof import('re2js');

/**
 * Stands in for `re2js` in a Lambda's bundle. The library lies in a file beside the bundle, and is read
 * at the first pattern, so a configuration that has none starts as quickly as without it.
 */
export const RE2JS: Pick<Library['RE2JS'], 'compile'> = {
  compile: (...args) => (require('./re2js.cjs') as Library).RE2JS.compile(...args),
};
