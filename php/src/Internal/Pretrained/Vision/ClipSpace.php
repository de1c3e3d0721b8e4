<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Talario\Internal\Pretrained\Loader;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\Internal\Pretrained\Text\Vocabulary;
use Talario\Internal\Pretrained\Vision\Families\Clip;
use Talario\NN\Functional as F;
use Talario\NN\Linear;
use Talario\Tensor;

/**
 * CLIP's text encoder, and the projections that put texts and images into one space.
 *
 * @internal
 */
final class ClipSpace
{
    /** Old files give this as the end token by mistake. transformers then takes each text's highest token. */
    private const WRONG_END_ID = 2;

    public readonly int $dimensions;

    private readonly TransformerModel $encoder;
    private readonly Linear $imageProjection;
    private readonly Linear $textProjection;
    private readonly Tensor $logScale;
    private readonly int $endId;

    public function __construct(
        Clip $family,
        Loader $loader,
        private readonly Vocabulary $vocabulary,
    ) {
        [$this->dimensions, $this->endId] = [$family->dimensions, $family->endId];
        $this->encoder = (new TransformerModel($family->text, $loader->within('text')))->eval();
        $this->imageProjection = $loader->linear('projection', $family->spec->stack->width, $this->dimensions, false);
        $this->textProjection = $loader->linear('text.projection', $family->text->width, $this->dimensions, false);
        $this->logScale = $loader->tensor('logScale', [], '');
    }

    /** @param Tensor $pooled the image encoder's vectors */
    public function images(Tensor $pooled): Tensor
    {
        return $this->imageProjection->forward($pooled);
    }

    /**
     * Attention is causal, so the end token is the one that has seen the whole text.
     *
     * @param list<string> $texts
     */
    public function texts(array $texts): Tensor
    {
        $tokens = $this->vocabulary->batch($texts, $this->vocabulary->limit($this->encoder->spec->maxTokens));
        $ends = ($this->endId === self::WRONG_END_ID ? $tokens->ids : $tokens->ids->eq($this->endId)->long())->argmax(
            1,
        );
        $rows = Tensor::arange(count($texts), device: $ends->device());
        return $this->textProjection->forward($this->encoder->forward($tokens)[[$rows, $ends]]);
    }

    /** The cosines times the learned temperature, with a row for each image and a column for each text. */
    public function logits(Tensor $images, Tensor $texts): Tensor
    {
        return F::linear(F::normalize($images), F::normalize($texts))->mul($this->logScale->exp());
    }
}
