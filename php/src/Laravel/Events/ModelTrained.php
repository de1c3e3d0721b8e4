<?php

declare(strict_types=1);

namespace Talario\Laravel\Events;

/** A model has been trained and saved, and is now the one that is served. */
final class ModelTrained
{
    /** @param int $rows how many its dataset had */
    public function __construct(
        public readonly string $name,
        public readonly int $rows,
    ) {}
}
