<?php

declare(strict_types=1);

namespace Talario;

use Override;
use Stringable;
use Talario\Internal\Native;

/** The time that each kernel took. Echo it for a table. */
final class Profile implements Stringable
{
    /** @param list<array{device: string, kernel: string, ops: string, calls: int, seconds: float}> $kernels longest first */
    private function __construct(
        public readonly array $kernels,
        private readonly string $table,
        private readonly string $trace,
    ) {}

    /**
     * Calls a function, and times each kernel that it launches: by the GPU's own clock on Vulkan. Kernels run one at
     * a time and are waited for, so the whole takes longer than it otherwise would.
     */
    public static function of(callable $work): self
    {
        // The result is kept until the kernels have run, because the planner drops work whose result nobody holds.
        $result = null;
        return new self(...Native::profile(static function () use ($work, &$result): void {
            // @mago-expect analysis:mixed-assignment
            $result = $work();
        }));
    }

    /** Each run of each kernel, as JSON that Perfetto and `chrome://tracing` open. */
    public function chromeTrace(): string
    {
        return $this->trace;
    }

    #[Override]
    public function __toString(): string
    {
        return $this->table;
    }
}
