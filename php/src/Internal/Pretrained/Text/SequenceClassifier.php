<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Override;
use Talario\Internal\Modules\Hooks;
use Talario\Internal\Modules\Key;
use Talario\Internal\Pretrained\ClassificationModel;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * Gives a text, or a pair of texts, a logit for each class.
 *
 * @internal
 */
final class SequenceClassifier extends ClassificationModel
{
    /** Saved checkpoints have this key, whatever the family. */
    #[Key('bert')]
    private readonly TransformerModel $encoder;

    private readonly Pooler $pooler;

    /** @param bool $hasHead whether the model was published as a classifier */
    public function __construct(TransformerSpec $spec, Loader $loader, bool $hasHead)
    {
        parent::__construct($spec->width);
        $this->encoder = new TransformerModel($spec, $loader, generates: false);
        $this->pooler = new Pooler($spec, $loader, $hasHead);
    }

    #[Override]
    public function body(): TransformerModel
    {
        return $this->encoder;
    }

    #[Override]
    public function forward(Tensor|Tokens $samples): Tensor
    {
        $head = $this->encoder->spec->head;
        $tokens = $samples instanceof Tokens ? $samples : Tokens::trimmed($samples);
        $vectors = Hooks::call($this->encoder, $tokens, firstOnly: $head->pooling === 'first');
        $pooled = Hooks::call($this->pooler, match ($head->pooling) {
            'first' => $vectors->select(1, 0),
            'mean' => Pooling::mean($vectors, $tokens->mask()->unsqueeze(2)),
            'end' => Pooling::last($vectors, $tokens->ids->eq($head->endId)->unsqueeze(2)),
        });
        return $this->logits($this->training() ? F::dropout($pooled, $head->dropout) : $pooled);
    }
}
