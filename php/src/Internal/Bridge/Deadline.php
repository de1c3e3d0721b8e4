<?php

declare(strict_types=1);

namespace Talario\Internal\Bridge;

use Talario\Exception\ArgumentException;

/**
 * An SDK's timeout. The work runs in this process, so it is checked between the pieces of that work.
 *
 * @internal
 */
final class Deadline
{
    private readonly float $start;

    /** @param ?float $seconds null or 0 for no limit, as in Guzzle */
    public function __construct(
        private readonly ?float $seconds,
    ) {
        $this->start = microtime(true);
    }

    public function check(string $model): void
    {
        if ($this->seconds !== null && $this->seconds > 0 && (microtime(true) - $this->start) > $this->seconds) {
            throw new ArgumentException(
                "the model '{$model}' has not finished within the timeout of {$this->seconds} s",
            );
        }
    }
}
