<?php

declare(strict_types=1);

namespace Talario\Internal\Loading;

use Closure;
use Talario\Engine;

/**
 * Gives each place in an epoch random numbers of its own. So a sample's do not depend on which others were read, when, or
 * by which thread or process.
 *
 * @internal
 */
final class EpochSeed
{
    public function __construct(
        private readonly int $seed,
    ) {}

    /**
     * Runs work that gets the same random numbers on every call.
     *
     * @template T
     * @param Closure(): T $work
     * @return T
     */
    public static function fixed(Closure $work): mixed
    {
        return (new self(0))->run(0, $work);
    }

    /** The seed of the sample at this place. */
    public function at(int $place): int
    {
        return $this->seed ^ $place;
    }

    /**
     * Runs the work under a place's seed, and then restores the engine's generator.
     *
     * @template T
     * @param Closure(): T $work
     * @return T
     */
    public function run(int $place, Closure $work): mixed
    {
        $state = Engine::getRngState();
        try {
            Engine::manualSeed($this->at($place));
            return $work();
        } finally {
            Engine::setRngState($state);
        }
    }

    /**
     * Makes a batch of the samples from this place on. A collate function may draw too, as MixUp does.
     *
     * @param ?Closure(list<mixed>): mixed $collate
     * @param list<mixed> $samples
     */
    public function collate(?Closure $collate, int $place, array $samples): mixed
    {
        return $collate === null
            ? Collation::of($samples)
            : $this->run(~$place, static fn(): mixed => $collate($samples));
    }
}
