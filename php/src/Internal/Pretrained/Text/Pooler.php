<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Modules\Hooks;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Functional as F;
use Talario\NN\LayerNorm;
use Talario\NN\Module;
use Talario\NN\RMSNorm;
use Talario\Tensor;

/**
 * The dense layer before a classifier, with its activation and, in some families, a norm.
 * The names of the properties are part of saved checkpoints.
 *
 * @internal
 */
final class Pooler extends Module
{
    private readonly Tensor $weight;
    private readonly ?Tensor $bias;
    private readonly LayerNorm|RMSNorm|null $norm;
    private readonly Activation $activation;

    /** @param bool $hasHead whether the model was published as a classifier. If not, a missing pooler is created. */
    public function __construct(TransformerSpec $spec, Loader $loader, bool $hasHead)
    {
        $isNew = !$hasHead && $loader->find('pooler') === null;
        $dense = $isNew
            ? $loader->newLinear('pooler', $spec->width, $spec->width, $spec->head->poolerBias)
            : $loader->linear('pooler', $spec->width, $spec->width, $spec->head->poolerBias);
        [$this->weight, $this->bias, $this->activation] = [$dense->weight, $dense->bias, $spec->head->activation];
        $this->norm = $isNew && $loader->has('poolerNorm')
            ? $loader->newNorm('poolerNorm', $spec->width, $spec->normEps, $spec->normBias)
            : $spec->optionalNorm($loader, 'poolerNorm');
    }

    public function forward(Tensor $x): Tensor
    {
        $x = $this->activation->apply(F::linear($x, $this->weight, $this->bias));
        return Hooks::call($this->norm, $x);
    }
}
