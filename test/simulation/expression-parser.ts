/**
 * Compiles the part of DynamoDB's expression language that the stores use. The results take an item
 * and the request's `{ names, values }`.
 */

const comparisons = {
  '=': (a, b) => a <= b && a >= b,
  '<>': (a, b) => a < b || a > b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};

const kindOf = (value) => (typeof value === 'bigint' ? 'number' : typeof value);
const compare = (sign, a, b) =>
  a !== undefined && kindOf(a) === kindOf(b) ? comparisons[sign](a, b) : sign === '<>';

export function compileCondition(text) {
  const tokens = tokenize(text);

  function either() {
    const parts = [both()];
    while (tokens.accept('OR')) parts.push(both());
    return (item, request) => parts.some((part) => part(item, request));
  }

  function both() {
    const parts = [clause()];
    while (tokens.accept('AND')) parts.push(clause());
    return (item, request) => parts.every((part) => part(item, request));
  }

  function clause() {
    if (tokens.accept('(')) return tokens.closing(either());
    if (tokens.accept('NOT')) {
      const inner = clause();
      return (item, request) => !inner(item, request);
    }
    return test();
  }

  function test() {
    for (const [name, wanted] of [
      ['attribute_exists', true],
      ['attribute_not_exists', false],
    ]) {
      if (!tokens.accept(name)) continue;
      tokens.take();
      const value = tokens.closing(operand(tokens));
      return (item, request) => (value(item, request) !== undefined) === wanted;
    }
    if (tokens.accept('contains')) {
      const [, set, , member] = [tokens.take(), operand(tokens), tokens.take(), operand(tokens)];
      return tokens.closing((item, request) => !!set(item, request)?.has(member(item, request)));
    }
    const left = operand(tokens);
    const sign = tokens.take();
    const holds = (how, right) => (item, request) =>
      compare(how, left(item, request), right(item, request));
    if (sign === 'BETWEEN') {
      const [above, , below] = [
        holds('>=', operand(tokens)),
        tokens.take(),
        holds('<=', operand(tokens)),
      ];
      return (item, request) => above(item, request) && below(item, request);
    }
    if (sign !== 'IN') return holds(sign, operand(tokens));
    const choices = [];
    while (tokens.take() !== ')') choices.push(holds('=', operand(tokens)));
    return (item, request) => choices.some((choice) => choice(item, request));
  }

  return tokens.whole(either());
}

/** The result returns a new item, and leaves the old one as it is. Every operand reads the old one. */
export function compileUpdate(text) {
  const tokens = tokenize(text);
  const actions = [];
  while (tokens.peek()) {
    const verb = tokens.take();
    do {
      const target = path(tokens);
      tokens.accept('=');
      actions.push({
        target,
        change: changes[verb],
        value: verb === 'REMOVE' ? () => {} : sum(tokens),
      });
    } while (tokens.accept(','));
  }
  return (item, request) => {
    const updated = { ...item };
    const touched = new Set();
    for (const { target, change, value } of actions) {
      const names = target(request);
      if (touched.size === touched.add(names.join('\n')).size)
        throw new Error(`Paths overlap in ${text}`);
      const last = names.pop();
      let parent = updated;
      for (const name of names) {
        if (child(parent, name) === undefined) throw new Error(`No such document path in ${text}`);
        parent[name] = { ...parent[name] };
        parent = parent[name];
      }
      const next = change(child(parent, last), value(item, request));
      if (next === undefined) delete parent[last];
      else parent[last] = next;
    }
    return updated;
  };
}

const changes = {
  SET: (_, value) => required(value),
  REMOVE: () => undefined,
  ADD: (old, value) =>
    value instanceof Set ? new Set([...(old ?? []), ...value]) : plus(old ?? 0, value),
  DELETE(old, value) {
    const rest = [...(old ?? [])].filter((member) => !value.has(member));
    return rest.length > 0 ? new Set(rest) : undefined;
  },
};

function sum(tokens) {
  const left = operand(tokens);
  const sign = tokens.accept('+') ? 1 : tokens.accept('-') ? -1 : 0;
  if (sign === 0) return left;
  const right = operand(tokens);
  return (item, request) => {
    const value = required(right(item, request));
    return plus(required(left(item, request)), sign > 0 ? value : -value);
  };
}

function operand(tokens) {
  if (tokens.peek().startsWith(':')) {
    const placeholder = tokens.take();
    return (_, request) => request.values[placeholder];
  }
  if (tokens.accept('size')) {
    tokens.take();
    const value = tokens.closing(operand(tokens));
    return (item, request) => {
      const found = value(item, request);
      return found && (found instanceof Set ? found.size : Object.keys(found).length);
    };
  }
  if (tokens.accept('if_not_exists')) {
    const [, first, , second] = [tokens.take(), operand(tokens), tokens.take(), operand(tokens)];
    return tokens.closing((item, request) => first(item, request) ?? second(item, request));
  }
  const names = path(tokens);
  return (item, request) => names(request).reduce(child, item);
}

function path(tokens) {
  const placeholders = [];
  do placeholders.push(tokens.take());
  while (tokens.accept('.'));
  return (request) => placeholders.map((placeholder) => required(request.names[placeholder]));
}

const child = (parent, name) => (parent && Object.hasOwn(parent, name) ? parent[name] : undefined);

const plus = (a, b) =>
  typeof a === 'number' && typeof b === 'number' ? a + b : BigInt(a) + BigInt(b);

function required(value) {
  if (value === undefined)
    throw new Error('An expression refers to something that does not exist.');
  return value;
}

function tokenize(text) {
  const found = [...text.matchAll(/[#:]?\w+|<>|<=|>=|\S/g)];
  let at = 0;
  const tokens = {
    peek: () => found[at]?.[0],
    take: () => found[at++][0],
    accept: (token) => tokens.peek() === token && ++at > 0,
    closing(result) {
      if (!tokens.accept(')')) throw new Error(`Expected ) in ${text}`);
      return result;
    },
    whole(result) {
      if (tokens.peek()) throw new Error(`Cannot read ${text}`);
      return result;
    },
  };
  return tokens;
}
