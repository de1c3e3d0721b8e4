<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Exception\FileException;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Loader;
use Talario\Internal\Support\Check;
use Talario\NN\LayerNorm;
use Talario\NN\RMSNorm;

/**
 * The architecture of a transformer: all that differs between families, except the names of their tensors.
 *
 * @internal
 * @mago-expect lint:excessive-parameter-list It is a record, and families give its fields by name.
 */
final class TransformerSpec
{
    public readonly int $headWidth;
    public readonly int $keyValueHeads;
    public readonly bool $keyBias;
    public readonly bool $attentionOutputBias;
    public readonly float $embeddingDropout;

    /**
     * @param int $innerWidth the width of the feed-forward network's hidden layer
     * @param bool $isGated whether that network multiplies its activation by a second projection, as in SwiGLU
     * @param bool $normFirst whether the norm comes before a sublayer (pre-norm), and not after the residual sum
     * @param float $normOffset is added to each norm's published weights
     * @param bool $skipsFirstNorm whether the first layer's attention has no norm, as it follows the embeddings' norm
     * @param ?Rotary $rotary rotary positions
     * @param ?RelativeBias $relativeBias a learned bias of attention for each distance between tokens
     * @param int $firstPosition the row of the learned positions that the first token gets
     * @param ?int $paddingId a token that takes up no position, and gets the row of this number, as in RoBERTa
     * @param ?int $window a token attends only to tokens that are fewer than this many positions away
     * @param list<int> $globalLayers the layers that have no window
     * @param ?Rotary $globalRotary the rotary positions of those layers, if they differ from the others'
     * @param ?int $keyValueHeads fewer than `$heads` for grouped-query attention
     * @param ?float $scoreScale multiplies the products of queries and keys; by default, 1 / sqrt(head width)
     * @param bool $attentionBias whether attention's projections have biases. The next two can override it.
     * @param int $segments how many token types have an embedding, for pairs of texts
     * @param float $embeddingScale multiplies the word embeddings
     * @param float $outputScale multiplies a language model's last vectors
     * @param bool $tiesOutput whether a language model's output matrix is its table of embeddings
     * @param ?self $encoder the encoder that this decoder attends to, if it reads text
     * @param int $startId the first token of that decoder's input, when it classifies
     * @param float $innerDropout the dropout of the feed-forward network's hidden layer
     */
    public function __construct(
        public readonly int $vocabulary,
        public readonly int $maxTokens,
        public readonly int $layers,
        public readonly int $width,
        public readonly int $heads,
        public readonly int $innerWidth,
        public readonly Activation $activation,
        public readonly float $normEps,
        public readonly bool $isGated = false,
        public readonly bool $normFirst = false,
        public readonly bool $isRmsNorm = false,
        public readonly bool $normBias = true,
        public readonly float $normOffset = 0.0,
        public readonly bool $skipsFirstNorm = false,
        public readonly bool $isCausal = false,
        public readonly ?Rotary $rotary = null,
        public readonly ?RelativeBias $relativeBias = null,
        public readonly int $firstPosition = 0,
        public readonly ?int $paddingId = null,
        public readonly ?int $window = null,
        public readonly array $globalLayers = [],
        public readonly ?Rotary $globalRotary = null,
        ?int $headWidth = null,
        ?int $keyValueHeads = null,
        public readonly ?float $scoreScale = null,
        public readonly bool $attentionBias = true,
        ?bool $keyBias = null,
        ?bool $attentionOutputBias = null,
        public readonly bool $feedForwardBias = true,
        public readonly int $segments = 0,
        public readonly float $embeddingScale = 1.0,
        public readonly float $outputScale = 1.0,
        public readonly bool $tiesOutput = false,
        public readonly ?self $encoder = null,
        public readonly int $startId = 0,
        public readonly HeadSpec $head = new HeadSpec(),
        public readonly float $dropout = 0.0,
        ?float $embeddingDropout = null,
        public readonly float $attentionDropout = 0.0,
        public readonly float $innerDropout = 0.0,
    ) {
        $this->embeddingDropout = $embeddingDropout ?? $dropout;
        Check::between('config.json', 0, 1, [
            'a dropout' => $dropout,
            "the embeddings' dropout" => $this->embeddingDropout,
            "the attention's dropout" => $attentionDropout,
            "the feed-forward network's dropout" => $innerDropout,
        ]);
        Check::atLeast('config.json', 1, ['the number of positions for tokens' => $maxTokens]);
        $this->headWidth = $headWidth ?? self::share($width, $heads);
        $this->keyValueHeads = $keyValueHeads ?? $heads;
        self::share($heads, $this->keyValueHeads);
        $this->keyBias = $keyBias ?? $attentionBias;
        $this->attentionOutputBias = $attentionOutputBias ?? $attentionBias;
    }

    /** The norm that a part names, or null if the family has no such part. */
    public function optionalNorm(Loader $loader, string $part, ?int $width = null): LayerNorm|RMSNorm|null
    {
        return $loader->has($part) ? $this->norm($loader, $part, $width) : null;
    }

    public function norm(Loader $loader, string $part, ?int $width = null): LayerNorm|RMSNorm
    {
        $norm = $loader->norm($part, $width ?? $this->width, $this->normEps, $this->isRmsNorm, $this->normBias);
        $norm->weight = $this->normOffset === 0.0 ? $norm->weight : $norm->weight?->add($this->normOffset);
        return $norm;
    }

    private static function share(int $whole, int $heads): int
    {
        return ($whole % $heads) === 0
            ? intdiv($whole, $heads)
            : throw new FileException("{$whole} cannot be shared by {$heads} heads");
    }
}
