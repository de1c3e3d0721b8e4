<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Override;
use Talario\Internal\Modules\Hooks;
use Talario\Internal\Pretrained\ClassificationModel;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * Gives each token a logit for each class. To find answers, the two classes are an answer's start and its end.
 *
 * @internal
 */
final class TokenTagger extends ClassificationModel
{
    private readonly TransformerModel $encoder;
    private readonly ?Pooler $pooler;

    /** @param bool $hasHead whether the model was published for this task */
    public function __construct(TransformerSpec $spec, Loader $loader, bool $hasHead)
    {
        parent::__construct($spec->width);
        $this->encoder = new TransformerModel($spec, $loader, generates: false);
        $this->pooler = $spec->head->poolsTokens ? new Pooler($spec, $loader, $hasHead) : null;
    }

    #[Override]
    public function body(): TransformerModel
    {
        return $this->encoder;
    }

    /** Of shape [texts, classes, tokens], as cross-entropy takes them. */
    #[Override]
    public function forward(Tensor $samples): Tensor
    {
        $logits = $this->tag(Tokens::trimmed($samples))->transpose(1, 2);
        return F::pad($logits, [0, $samples->size(1) - $logits->size(2)]);
    }

    /** Of shape [texts, tokens, classes]. */
    public function tag(Tokens $tokens): Tensor
    {
        $vectors = Hooks::call($this->encoder, $tokens);
        $vectors = Hooks::call($this->pooler, $vectors);
        return $this->logits($this->training() ? F::dropout($vectors, $this->encoder->spec->head->dropout) : $vectors);
    }
}
