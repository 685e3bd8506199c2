/** Lets many holders share something, or one have it alone, in the order in which they asked. */
export class ReadWriteLock {
  private holders = 0;
  private taken = false;
  private readonly line: { alone: boolean; admit(): void }[] = [];

  /** Resolves to the function that releases the lock. */
  async acquire(alone: boolean): Promise<() => void> {
    await new Promise<void>((admit) => {
      this.line.push({ alone, admit });
      this.advance();
    });
    return () => {
      this.holders -= 1;
      this.taken = false;
      this.advance();
    };
  }

  private advance(): void {
    for (let next = this.line[0]; next && !this.taken && !(next.alone && this.holders > 0); next = this.line[0]) {
      this.line.shift();
      this.holders += 1;
      this.taken = next.alone;
      next.admit();
    }
  }
}
