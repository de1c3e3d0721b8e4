<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Override;
use Talario\Internal\Modules\Key;
use Talario\Internal\Pretrained\ClassificationModel;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Functional as F;
use Talario\NN\Linear;
use Talario\Tensor;

/**
 * Scores a text, or a pair of texts, from its first token's vector.
 *
 * @internal
 */
final class SequenceClassifier extends ClassificationModel
{
    /** Saved checkpoints have this key, whatever the family. */
    #[Key('bert')]
    private readonly TransformerModel $encoder;

    private readonly Linear $pooler;

    /** @param bool $hasHead whether the model was published as a classifier. If not, a missing pooler is created. */
    public function __construct(TransformerSpec $spec, Loader $loader, bool $hasHead)
    {
        parent::__construct($spec->width);
        $this->encoder = new TransformerModel($spec, $loader);
        $this->pooler = $hasHead || $loader->find('pooler') !== null
            ? $loader->linear('pooler', $spec->width, $spec->width)
            : $loader->newLinear('pooler', $spec->width, $spec->width);
    }

    #[Override]
    public function body(): TransformerModel
    {
        return $this->encoder;
    }

    #[Override]
    public function forward(Tensor|Tokens $samples): Tensor
    {
        $spec = $this->encoder->spec;
        $tokens = $samples instanceof Tokens ? $samples : Tokens::trimmed($samples);
        $first = $this->encoder->forward($tokens, firstOnly: true)->select(1, 0);
        $pooled = $spec->head->activation->apply($this->pooler->forward($first));
        return $this->logits($this->training() ? F::dropout($pooled, $spec->head->dropout) : $pooled);
    }
}
