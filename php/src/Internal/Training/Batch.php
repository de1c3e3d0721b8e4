<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Talario\NN\Module;
use Talario\Tensor;

/**
 * What a model and its loss get in one call.
 *
 * @internal
 */
final class Batch
{
    /**
     * @param array<array-key, mixed> $inputs the arguments of `forward`, by position or by name
     * @param ?Tensor $target null if the data has no labels
     * @param int $size how many terms the loss is a mean of: samples, or for a language model, tokens
     */
    public function __construct(
        public readonly array $inputs,
        public readonly ?Tensor $target,
        public readonly int $size,
    ) {}

    public static function labelled(mixed $input, Tensor $target): self
    {
        return new self([$input], $target, count($target));
    }

    public function outputs(Module $model): mixed
    {
        return $model(...$this->inputs);
    }
}
