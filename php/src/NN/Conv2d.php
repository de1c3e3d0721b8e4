<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Exception\ArgumentException;
use Talario\Internal\Settings;
use Talario\Internal\Weights;
use Talario\Tensor;

/** A convolution over images of shape [batch, channels, height, width]. */
class Conv2d extends Module
{
    /** Of shape [outChannels, inChannels / groups, height, width]. */
    public Tensor $weight;

    public ?Tensor $bias;

    /**
     * @param int|list<int> $kernelSize
     * @param int|list<int> $stride
     * @param int|list<int>|string $padding sizes, 'valid' or 'same'
     * @param int|list<int> $dilation
     */
    public function __construct(
        public readonly int $inChannels,
        public readonly int $outChannels,
        public readonly int|array $kernelSize,
        public readonly int|array $stride = 1,
        public readonly int|array|string $padding = 0,
        public readonly int|array $dilation = 1,
        public readonly int $groups = 1,
        bool $bias = true,
        ?string $device = null,
    ) {
        Settings::atLeast('Conv2d', 1, [
            'inChannels' => $inChannels,
            'outChannels' => $outChannels,
            'groups' => $groups,
        ]);
        if (($inChannels % $groups) !== 0 || ($outChannels % $groups) !== 0) {
            throw new ArgumentException(
                "Conv2d: {$inChannels} and {$outChannels} channels cannot both be split into {$groups} groups",
            );
        }
        $kernel = is_int($kernelSize) ? [$kernelSize, $kernelSize] : $kernelSize;
        if (array_map(is_int(...), $kernel) !== [true, true] || min(1, ...$kernel) < 1) {
            throw new ArgumentException('Conv2d: kernelSize must be one positive int or two, not '
            . (string) json_encode($kernelSize));
        }
        $filter = [intdiv($inChannels, $groups), ...$kernel];
        $this->weight = Weights::uniform([$outChannels, ...$filter], array_product($filter), $device);
        $this->bias = $bias ? Weights::uniform([$outChannels], array_product($filter), $device) : null;
    }

    public function forward(Tensor $input): Tensor
    {
        return Functional::conv2d(
            $input,
            $this->weight,
            $this->bias,
            $this->stride,
            $this->padding,
            $this->dilation,
            $this->groups,
        );
    }
}
