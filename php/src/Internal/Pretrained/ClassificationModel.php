<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Modules\Hooks;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * A pretrained network (the body), followed by a linear layer with one output for each class (the head).
 *
 * @internal
 */
abstract class ClassificationModel extends Module
{
    /** Null if the model was published without one, until it is fine-tuned. */
    public ?Linear $head = null;

    private bool $isFrozen = false;

    /** @param int $features how many inputs the head has */
    public function __construct(
        public readonly int $features,
    ) {}

    abstract public function body(): Module;

    /** The logits of a batch of a dataset's samples. */
    abstract public function forward(Tensor $samples): Tensor;

    public function freezeBody(bool $isFrozen): void
    {
        $this->isFrozen = $isFrozen;
        $this->body()->requiresGrad_(!$isFrozen);
    }

    /** A frozen body stays in evaluation mode, so that its running statistics do not change either. */
    #[Override]
    public function train(bool $mode = true): static
    {
        parent::train($mode);
        if ($mode && $this->isFrozen) {
            $this->body()->eval();
        }
        return $this;
    }

    protected function logits(Tensor $features): Tensor
    {
        $head = $this->head ?? throw new ArgumentException(
            'this model was published without labels; give it some with fineTune()',
        );
        return Hooks::call($head, $features);
    }
}
