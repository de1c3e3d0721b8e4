<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Support\Check;

/**
 * The layers between an encoder and its classifier: pooling, and then the pooler, which is a dense layer.
 *
 * @internal
 */
final class HeadSpec
{
    /**
     * @param 'first'|'mean'|'end' $pooling the vector that stands for a text: its first token's, the mean of all, or
     *     that of its last end token
     * @param bool $poolerBias whether the pooler has a bias
     * @param bool $poolsTokens whether the classifiers of single tokens also use the pooler
     * @param float $dropout the dropout before the classifier
     * @param int $endId the end token, for the pooling `end`
     */
    public function __construct(
        public readonly string $pooling = 'first',
        public readonly Activation $activation = Activation::Tanh,
        public readonly bool $poolerBias = true,
        public readonly bool $poolsTokens = false,
        public readonly float $dropout = 0.0,
        public readonly int $endId = 0,
    ) {
        Check::between('config.json', 0, 1, ["the classifier's dropout" => $dropout]);
    }
}
