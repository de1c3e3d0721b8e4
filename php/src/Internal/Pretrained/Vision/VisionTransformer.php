<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Talario\Internal\Pretrained\Loader;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\NN\Functional as F;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * Embeds an image's patches, and runs the transformer on them. The names of the properties are part of saved checkpoints.
 *
 * @internal
 */
final class VisionTransformer extends Module
{
    private readonly Tensor $patches;
    private readonly ?Tensor $patchBias;
    private readonly Tensor $classToken;
    private readonly Tensor $positions;
    private readonly TransformerModel $stack;

    public function __construct(
        private readonly VitSpec $spec,
        Loader $loader,
    ) {
        [$width, $tokens] = [$spec->stack->width, 1 + ($spec->grid * $spec->grid)];
        $this->patches = $loader->tensor('patches', [$width, 3, $spec->patchSize, $spec->patchSize]);
        $this->patchBias = $spec->patchBias ? $loader->tensor('patches', [$width], 'bias') : null;
        $this->classToken = $loader->tensor('classToken', $spec->hasFlatTokens ? [$width] : [1, 1, $width], '');
        $this->positions = $loader->tensor('positions', [...($spec->hasFlatTokens ? [] : [1]), $tokens, $width], '');
        $this->stack = new TransformerModel($spec->stack, $loader);
    }

    /**
     * @param Tensor $images normalised, of shape [images, 3, height, width]
     * @param bool $firstOnly whether only the class token's vector is wanted
     * @return Tensor of shape [images, tokens, width]
     */
    public function forward(Tensor $images, bool $firstOnly): Tensor
    {
        $patches = F::conv2d($images, $this->patches, $this->patchBias, stride: $this->spec->patchSize);
        $first = $this->classToken->reshape([1, 1, -1])->expand([count($images), 1, -1]);
        $x = Tensor::cat([$first, $patches->flatten(2)->transpose(1, 2)], 1);
        return $this->stack->encode($x->add($this->positions($patches->size(2), $patches->size(3))), $firstOnly);
    }

    /** The learned positions for this many rows and columns of patches. */
    private function positions(int $rows, int $columns): Tensor
    {
        [$all, $grid] = [$this->positions->reshape([-1, $this->spec->stack->width]), $this->spec->grid];
        if (!$this->spec->resizesPositions || [$rows, $columns] === [$grid, $grid]) {
            return $all;
        }
        $down = self::bicubic($grid, $rows, $all)->matmul($all['1:']->reshape([$grid, -1]));
        $resized = self::bicubic($grid, $columns, $all)->matmul($down->reshape([$rows, $grid, -1]));
        return Tensor::cat([$all[':1'], $resized->flatten(0, 1)]);
    }

    /** Resizing along one axis, as a matrix. Two products are ten times as fast as resizing each feature's plane. */
    private static function bicubic(int $from, int $to, Tensor $like): Tensor
    {
        $identity = Tensor::eye($from, device: $like->device())->reshape([1, 1, $from, $from]);
        return F::interpolate($identity, [$to, $from], mode: 'bicubic', alignCorners: false)->reshape([$to, $from]);
    }
}
