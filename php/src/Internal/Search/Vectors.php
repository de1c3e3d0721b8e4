<?php

declare(strict_types=1);

namespace Talario\Internal\Search;

use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\Internal\Pretrained\Text\Similarity;
use Talario\Internal\Support\Show;
use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * An immutable list of vectors, laid out so that a search is one pass at the speed of memory.
 *
 * Each panel holds 16 vectors side by side, so that a SIMD lane sums a whole dot product. That is twice as fast as
 * summing along rows, and unlike a packed weight it is no second copy.
 *
 * @internal
 */
final class Vectors
{
    private const LANES = 16;

    /** How many panels `kept()` fills at a time, which bounds its working memory. */
    private const PIECE = 256;

    /**
     * @param Column $panels of shape [panels, dimensions, lanes]
     * @param Tensor $tail the last few, which fill no panel yet, as rows
     */
    private function __construct(
        private readonly Column $panels,
        private readonly Tensor $tail,
    ) {}

    public static function empty(int $dimensions): self
    {
        return self::of(Tensor::zeros([0, $dimensions, self::LANES]), Tensor::zeros([0, $dimensions]));
    }

    public static function of(Tensor $panels, Tensor $tail): self
    {
        return array_slice($panels->shape(), 1) === [$tail->size(1), self::LANES] && count($tail) < self::LANES
            ? new self(Column::of($panels), $tail)
            : throw new ArgumentException("the documents' vectors differ in shape");
    }

    /** @return array{Tensor, Tensor} the arguments of `of()` */
    public function tensors(): array
    {
        return [$this->panels->rows(), $this->tail];
    }

    public function count(): int
    {
        return (self::LANES * $this->panels->length) + count($this->tail);
    }

    public function dimensions(): int
    {
        return $this->tail->size(1);
    }

    /** A score for each vector. The tail is padded to a panel, so that equal vectors get equal bits wherever they lie. */
    public function scores(Tensor $query, Similarity $similarity): Tensor
    {
        if ($query->shape() !== [$this->dimensions()]) {
            $shape = Show::value($query->shape());
            throw new ShapeException(
                "search: the index has vectors of {$this->dimensions()}, and the query is {$shape}",
            );
        }
        if (!is_finite((float) $query->sum()->item())) {
            throw new ArgumentException("search: the query's vector has NaN or infinite numbers");
        }
        $row = $similarity->prepare($query->to($this->tail->device())->unsqueeze(0));
        $last = self::asPanels(F::pad($this->tail, [0, 0, 0, self::LANES - count($this->tail)]));
        $score = static fn(Tensor $panels): Tensor => match ($similarity) {
            Similarity::Cosine, Similarity::Dot => $row->matmul($panels)->flatten(),
            default => $similarity->scores($panels, $row->unsqueeze(2))->flatten(),
        };
        return Tensor::cat([$score($this->panels->rows()), $score($last->contiguous())])->narrow(0, 0, $this->count());
    }

    /** @param Tensor $rows as `Similarity::prepare()` gives them */
    public function with(Tensor $rows): self
    {
        $rows = Tensor::cat([$this->tail, $rows->to($this->tail->device())]);
        $whole = count($rows) - (count($rows) % self::LANES);
        return new self($this->panels->with(self::asPanels($rows[":{$whole}"])), $rows["{$whole}:"]->clone());
    }

    /** @param Tensor $places those of the vectors to keep, in ascending order */
    public function kept(Tensor $places): self
    {
        [$old, $first] = [$this->panels->rows()->transpose(1, 2), self::LANES * $this->panels->length];
        $inPanels = (int) $places->lt($first)->sum()->item();
        $gather = static fn(Tensor $some): Tensor => $old[[
            $some->div(self::LANES, 'floor'),
            $some->remainder(self::LANES),
        ]];
        $panels = Tensor::zeros([
            intdiv($inPanels, self::LANES),
            $this->dimensions(),
            self::LANES,
        ], device: $old->device());
        for ($done = 0; $done < count($panels); $done += $count) {
            $count = min(self::PIECE, count($panels) - $done);
            $rows = $gather($places->narrow(0, self::LANES * $done, self::LANES * $count));
            $panels->narrow(0, $done, $count)->copy_(self::asPanels($rows));
        }
        $rest = $gather($places[(self::LANES * count($panels)) . ":{$inPanels}"]);
        return self::of($panels, $rest)->with($this->tail->indexSelect(0, $places["{$inPanels}:"]->sub($first)));
    }

    private static function asPanels(Tensor $rows): Tensor
    {
        return $rows->unflatten(0, [intdiv(count($rows), self::LANES), self::LANES])->transpose(1, 2);
    }
}
