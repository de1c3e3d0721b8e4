<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Tensor;

/**
 * What the layers' attention shares during one forward pass.
 *
 * @internal
 */
final class AttentionInputs
{
    /**
     * @param ?Tensor $mask true where a query may attend to a key, or floats that are added to the scores
     * @param ?array{Tensor, Tensor, Tensor} $rotation the cosines, sines and negated sines of rotary positions
     * @param ?int $window the sliding window
     * @param PromptPass|TokenPass|null $pass how a generating model uses its cache
     */
    public function __construct(
        public readonly ?Tensor $mask,
        public readonly ?array $rotation,
        public readonly ?int $window,
        public readonly PromptPass|TokenPass|null $pass,
        public readonly ?EncoderOutput $source,
    ) {}
}
