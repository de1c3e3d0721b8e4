<?php

declare(strict_types=1);

namespace Talario\Internal\Modules;

/**
 * What a tensor is to the module that holds it. docs/layers.md has the rules.
 *
 * @internal
 */
enum TensorRole
{
    case Parameter;
    case Buffer;
    case NonPersistentBuffer;
    case Constant;
    case Activation;

    /**
     * A tensor on the tape, in a property that is not known to hold activations. Either `forward` carries it from one
     * pass to the next, or it is a weight that was scaled after `requiresGrad: true`, by mistake. It is not in a state dict.
     * `parameters()` lists it so that an optimizer reports that mistake.
     */
    case Computed;

    /** Whether it is in a state dict. */
    public function isState(): bool
    {
        return $this === self::Parameter || $this === self::Buffer || $this === self::Constant;
    }
}
