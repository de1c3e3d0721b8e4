<?php

declare(strict_types=1);

namespace Talario\Internal\Architectures;

use Override;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Dropout;
use Talario\NN\Linear;
use Talario\Tensor;

/**
 * Scores a text, or a pair, by its first token's vector.
 *
 * @internal
 */
final class BertClassifier extends Headed
{
    private readonly Bert $bert;
    private readonly Linear $pooler;
    private readonly Dropout $dropout;
    private readonly bool $isDistilled;

    public function __construct(BertDialect $dialect, Loader $loader, bool $hasHead)
    {
        parent::__construct($loader, 'classifier', $dialect->width);
        $this->bert = new Bert($dialect, $loader);
        $name = $dialect->name('bert.pooler.dense');
        $this->pooler = $hasHead || $loader->find("{$name}.weight") !== null
            ? $loader->linear($name, $dialect->width, $dialect->width)
            : $loader->newLinear($name, $dialect->width, $dialect->width);
        [$this->dropout, $this->isDistilled] = [$dialect->dropout('classifier_dropout'), $dialect->isDistilled];
    }

    #[Override]
    public function body(): Bert
    {
        return $this->bert;
    }

    #[Override]
    public function forward(Tensor|Tokens $samples): Tensor
    {
        $tokens = $samples instanceof Tokens ? $samples : Tokens::trimmed($samples);
        $pooled = $this->pooler->forward($this->bert->forward($tokens, firstOnly: true)->select(1, 0));
        return $this->scores($this->dropout->forward($this->isDistilled ? $pooled->relu() : $pooled->tanh()));
    }
}
