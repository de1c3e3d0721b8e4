<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\TransformerStack;
use Talario\Tensor;

/** Copies of a decoder layer, one after another, and then a norm if there is one. They start with the same weights. */
class TransformerDecoder extends TransformerStack
{
    public function __construct(Module $decoderLayer, int $numLayers, ?Module $norm = null)
    {
        parent::__construct($decoderLayer, $numLayers, $norm);
    }

    /** The masks are those of `MultiheadAttention`. */
    public function forward(
        Tensor $tgt,
        Tensor $memory,
        ?Tensor $tgtMask = null,
        ?Tensor $memoryMask = null,
        ?Tensor $tgtKeyPaddingMask = null,
        ?Tensor $memoryKeyPaddingMask = null,
        ?bool $tgtIsCausal = null,
        bool $memoryIsCausal = false,
    ): Tensor {
        return $this->run($tgt, [
            $memory,
            $tgtMask,
            $memoryMask,
            $tgtKeyPaddingMask,
            $memoryKeyPaddingMask,
            $tgtIsCausal ?? false,
            $memoryIsCausal,
        ]);
    }
}
