<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Internal\Layers\AttentionMask;
use Talario\Internal\Layers\Layer;
use Talario\Tensor;

/** An encoder and a decoder (Vaswani et al., 2017), without embeddings or an output layer. */
class Transformer extends Layer
{
    public Module $encoder;

    public Module $decoder;

    /** @param string|callable(Tensor): Tensor $activation 'relu', 'gelu', a function or a module */
    public function __construct(
        public readonly int $dModel = 512,
        public readonly int $nhead = 8,
        int $numEncoderLayers = 6,
        int $numDecoderLayers = 6,
        int $dimFeedforward = 2048,
        float $dropout = 0.1,
        string|callable $activation = 'relu',
        ?Module $customEncoder = null,
        ?Module $customDecoder = null,
        float $layerNormEps = 1e-5,
        public readonly bool $batchFirst = false,
        bool $normFirst = false,
        bool $bias = true,
        ?string $device = null,
    ) {
        $layer = [
            $dModel,
            $nhead,
            $dimFeedforward,
            $dropout,
            $activation,
            $layerNormEps,
            $batchFirst,
            $normFirst,
            $bias,
            $device,
        ];
        $norm = static fn(): LayerNorm => new LayerNorm($dModel, $layerNormEps, bias: $bias, device: $device);
        $this->encoder = $customEncoder ?? new TransformerEncoder(
            new TransformerEncoderLayer(...$layer),
            $numEncoderLayers,
            $norm(),
        );
        $this->decoder = $customDecoder ?? new TransformerDecoder(
            new TransformerDecoderLayer(...$layer),
            $numDecoderLayers,
            $norm(),
        );
        foreach ($this->parameters() as $parameter) {
            if ($parameter->dim() > 1) {
                Init::xavierUniform_($parameter);
            }
        }
    }

    /** The causal mask: minus infinity above the diagonal, and 0 elsewhere. */
    public static function generateSquareSubsequentMask(int $sz, ?string $device = null): Tensor
    {
        return AttentionMask::causal($sz, $sz, $device);
    }

    /** The masks are those of `MultiheadAttention`. */
    public function forward(
        Tensor $src,
        Tensor $tgt,
        ?Tensor $srcMask = null,
        ?Tensor $tgtMask = null,
        ?Tensor $memoryMask = null,
        ?Tensor $srcKeyPaddingMask = null,
        ?Tensor $tgtKeyPaddingMask = null,
        ?Tensor $memoryKeyPaddingMask = null,
        ?bool $srcIsCausal = null,
        ?bool $tgtIsCausal = null,
        bool $memoryIsCausal = false,
    ): Tensor {
        /** @var Tensor */
        return ($this->decoder)(
            $tgt,
            ($this->encoder)($src, $srcMask, $srcKeyPaddingMask, $srcIsCausal),
            $tgtMask,
            $memoryMask,
            $tgtKeyPaddingMask,
            $memoryKeyPaddingMask,
            $tgtIsCausal,
            $memoryIsCausal,
        );
    }
}
