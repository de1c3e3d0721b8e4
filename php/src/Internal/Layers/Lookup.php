<?php

declare(strict_types=1);

namespace Talario\Internal\Layers;

use Talario\Exception\ShapeException;
use Talario\Internal\Modules\Weights;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\NN\Init;
use Talario\Tensor;

/**
 * What `Embedding` and `EmbeddingBag` share: the table.
 *
 * @internal
 */
abstract class Lookup extends Layer
{
    /** Of shape [numEmbeddings, embeddingDim]. */
    public Tensor $weight;

    /** The row that starts as zeros and gets no gradient. */
    public readonly ?int $paddingIdx;

    public function __construct(
        int $rows,
        int $columns,
        ?int $paddingIdx,
        ?Tensor $weight,
        bool $freeze,
        ?string $device,
    ) {
        $owner = Show::className($this);
        Check::atLeast($owner, 0, ['numEmbeddings' => $rows, 'embeddingDim' => $columns]);
        if ($paddingIdx !== null) {
            Check::between($owner, -$rows, $rows - 1, ['paddingIdx' => $paddingIdx]);
            $paddingIdx += $paddingIdx < 0 ? $rows : 0;
        }
        $this->paddingIdx = $paddingIdx;
        $shape = [$rows, $columns];
        if ($weight !== null && $weight->shape() !== $shape) {
            throw new ShapeException(
                "{$owner}: the weight must have shape " . Show::value($shape) . ', not '
                    . Show::value($weight->shape()),
            );
        }
        $this->weight = ($weight?->detach() ?? Weights::create($shape, $device))->requiresGrad_(!$freeze);
        if ($weight === null) {
            $this->resetParameters();
        }
    }

    public function resetParameters(): void
    {
        Init::normal_($this->weight);
        if ($this->paddingIdx !== null) {
            Init::zeros_($this->weight->select(0, $this->paddingIdx));
        }
    }

    /** @return array{int, int} */
    protected static function sizesOf(Tensor $embeddings): array
    {
        if ($embeddings->dim() !== 2) {
            throw new ShapeException(
                'fromPretrained: the embeddings must have 2 dimensions, not shape ' . Show::value($embeddings->shape()),
            );
        }
        return [$embeddings->size(0), $embeddings->size(1)];
    }
}
