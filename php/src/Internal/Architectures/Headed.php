<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Linear;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * A published body, and a last layer with an output for each label.
 *
 * @internal
 */
abstract class Headed extends Module
{
    /** Null until it is fine-tuned, if the model was published without one. */
    public ?Linear $head = null;

    private bool $isFrozen = false;

    public function __construct(
        protected readonly Loader $loader,
        private readonly string $headName,
        private readonly int $features,
    ) {}

    abstract public function body(): Module;

    /** A batch of a dataset's samples to the scores of the labels. */
    abstract public function forward(Tensor $samples): Tensor;

    public function loadHead(int $labels): void
    {
        $this->head = $this->loader->linear($this->headName, $this->features, $labels)->requiresGrad_();
    }

    public function newHead(int $labels): void
    {
        $this->head = $this->loader->newLinear($this->headName, $this->features, $labels);
    }

    public function freezeBody(bool $isFrozen): void
    {
        $this->isFrozen = $isFrozen;
        $this->body()->requiresGrad_(!$isFrozen);
    }

    /** A frozen body keeps its running statistics too. */
    #[Override]
    public function train(bool $mode = true): static
    {
        parent::train($mode);
        $this->body()->train($mode && !$this->isFrozen);
        return $this;
    }

    protected function scores(Tensor $features): Tensor
    {
        return (
            $this->head?->forward($features) ?? throw new ArgumentException(
                'this model was published without labels; give it some with fineTune()',
            )
        );
    }
}
