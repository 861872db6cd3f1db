/** The admin of a simulation, who changes the configuration and tells the ledger. */
export class Operator {
  config;
  paused = [];
  #version = 0;
  #world;
  #ledger;

  constructor(world, ledger) {
    this.#world = world;
    this.#ledger = ledger;
  }

  sweep() {
    return this.#world.insist((services) => services.sweep(), 'sweep');
  }

  configure(config) {
    const next = { config, author: 'admin', basedOn: this.#version++ };
    this.config = config;
    return this.#change((live) => live.replace(next));
  }

  /** Pauses a queue for a while. `onResume` is called as the resume is sent. */
  async pause(queue, forMs, onResume = () => {}) {
    // Pauses carry no version, so a repeat of one could undo the next. An admin would see that.
    const turn = (paused, apply) => {
      this.paused = paused;
      return this.#change((live) => (this.paused === paused ? apply(live) : undefined));
    };
    await turn([queue], (live) => live.pause({ queue, by: 'admin' }));
    await this.#world.time.sleep(forMs);
    onResume();
    await turn([], (live) => live.resume(queue));
  }

  /** A change that failed may have been stored all the same, and then cleanup carries it to the gates. */
  async #change(apply) {
    const { config, paused } = this;
    this.#world.trace?.('change', JSON.stringify({ ...config, pools: undefined, paused }));
    this.#ledger.changeBegins(config, paused);
    const send = ({ liveConfig }) => apply(liveConfig);
    if ((await this.#world.request(send, 'change')).code) {
      await this.#world.insist(send, 'change');
      await this.sweep();
    }
    this.#ledger.changeIsInForce();
  }
}
