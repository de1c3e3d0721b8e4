<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Override;
use Talario\Internal\Modules\Hooks;
use Talario\Internal\Pretrained\Loader;
use Talario\NN\Buffer;
use Talario\NN\LayerNorm;
use Talario\NN\Module;
use Talario\NN\RMSNorm;
use Talario\Tensor;

/**
 * A vision transformer with a head for classes. An image's embedding is its class token's vector.
 *
 * @internal
 */
final class VitClassifier extends ImageModel
{
    private readonly VisionTransformer $transformer;

    /** CLIP normalises the embedding, and not what its head reads. */
    private readonly LayerNorm|RMSNorm|null $pooledNorm;

    /** `$mean` and `$std` normalise each colour, and have shape [3, 1, 1]. */
    public function __construct(
        private readonly VitSpec $spec,
        Loader $loader,
        #[Buffer(persistent: false)]
        private readonly Tensor $mean,
        #[Buffer(persistent: false)]
        private readonly Tensor $std,
    ) {
        $this->transformer = new VisionTransformer($spec, $loader);
        $this->pooledNorm = $spec->stack->optionalNorm($loader, 'pooledNorm');
        // Nothing here uses it, but transformers warns about a saved model that lacks it.
        if ($loader->has('maskToken') && $loader->find('maskToken', '') !== null) {
            $loader->tensor('maskToken', [1, $spec->stack->width], '');
        }
        parent::__construct($spec->stack->width * ($spec->pooling === PatchPooling::Both ? 2 : 1));
    }

    #[Override]
    public function body(): Module
    {
        return $this->transformer;
    }

    #[Override]
    public function forward(Tensor $samples): Tensor
    {
        $tokens = $this->tokens($samples, firstOnly: $this->spec->pooling === PatchPooling::First);
        return $this->logits(match ($this->spec->pooling) {
            PatchPooling::First => $tokens->select(1, 0),
            PatchPooling::Mean => $tokens[':, 1:']->mean(1),
            PatchPooling::Both => Tensor::cat([$tokens->select(1, 0), $tokens[':, 1:']->mean(1)], 1),
        });
    }

    #[Override]
    public function embed(Tensor $images): Tensor
    {
        $first = $this->tokens($images, firstOnly: true)->select(1, 0);
        return Hooks::call($this->pooledNorm, $first);
    }

    private function tokens(Tensor $images, bool $firstOnly): Tensor
    {
        return Hooks::call($this->transformer, $images->float()->sub($this->mean)->div($this->std), $firstOnly);
    }
}
