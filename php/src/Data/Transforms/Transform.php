<?php

declare(strict_types=1);

namespace Talario\Data\Transforms;

use SplFileInfo;
use Talario\Engine;
use Talario\Internal\Data\Splitter;
use Talario\Internal\Loading\TransformChain;
use Talario\Internal\Loading\TransformStep;
use Talario\Tensor;

/** One of torchvision's transforms of an image, or several. They run in native code, so there are no others. */
abstract class Transform
{
    /** @var list<TransformStep> */
    private readonly array $steps;

    private ?TransformChain $chain = null;

    /** @internal */
    protected function __construct(TransformStep ...$steps)
    {
        $this->steps = array_values($steps);
    }

    /**
     * Transforms one image, with the engine's random numbers.
     *
     * @param string|SplFileInfo|Tensor $image a path, a file's contents, or uint8 of shape [channels, height, width]
     * @return Tensor on the device of a tensor, and else on the default one
     */
    final public function __invoke(string|SplFileInfo|Tensor $image): Tensor
    {
        $this->chain ??= new TransformChain($this->steps);
        $result = $this->chain->apply($image, $this->chain->isRandom ? Splitter::randomSeed() : 0);
        return $result->to($image instanceof Tensor ? $image->device() : Engine::defaultDevice());
    }

    /**
     * @internal
     * @return list<TransformStep>
     */
    final public function steps(): array
    {
        return $this->steps;
    }
}
