<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Closure;
use Talario\Dataset;
use Talario\DType;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Support\Check;
use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * Covers texts of any length with overlapping windows, for a model that tags each token.
 *
 * @internal
 */
final class TokenWindows
{
    /** A quarter of a window is shared with the next, up to this many tokens. */
    private const MAX_OVERLAP = 128;

    private readonly TokenTemplate $template;
    private readonly int $size;
    private readonly int $overlap;

    public function __construct(
        private readonly Vocabulary $vocabulary,
        int $maxTokens,
    ) {
        $this->template = $vocabulary->template(isPair: false);
        $this->size = $vocabulary->limit($maxTokens) - $this->template->size;
        Check::atLeast('the model', 1, ['its room for tokens' => $this->size]);
        $this->overlap = min(self::MAX_OVERLAP, intdiv($this->size, 4));
    }

    /**
     * A token that lies in two windows takes its logits from the one where it has more context.
     *
     * @param list<TokenizedText> $texts
     * @param Closure(Tokens): Tensor $tag
     * @return list<?Tensor> for each text, a row for each token; or null if it has no tokens
     */
    public function logits(array $texts, int $batchSize, Closure $tag): array
    {
        [$rows, $kept] = [[], []];
        foreach ($texts as $at => $text) {
            foreach ($text->windows($this->size, $this->overlap) as $start => $ids) {
                $from = $start === 0 ? 0 : intdiv($this->overlap, 2);
                $isLast = ($start + count($ids)) === count($text->ids);
                $to = $isLast ? count($ids) : $this->size - $this->overlap + intdiv($this->overlap, 2);
                [$rows[], $kept[]] = [[$ids], [$at, $this->template->firstAt() + $from, $to - $from]];
            }
        }
        $parts = array_fill(0, count($texts), []);
        foreach ($this->template->inBatches($rows, $batchSize, $tag) as $row => $logits) {
            [$at, $from, $length] = $kept[$row];
            $parts[$at][] = $logits->narrow(0, $from, $length);
        }
        return array_values(array_map(static fn(array $own): ?Tensor => $own === []
            ? null
            : Tensor::cat($own), $parts));
    }

    /**
     * A row for each window: its ids, padded with -1, and the number of each token's tag.
     *
     * @param list<AnnotatedText> $texts
     */
    public function dataset(array $texts, LabelEncoder $tags): Dataset
    {
        [$ids, $labels] = [[], []];
        foreach ($texts as $text) {
            $tokens = $this->vocabulary->tokenize($text->text);
            $numbers = $text->tags($tokens, $tags);
            foreach ($tokens->windows($this->size, $this->overlap) as $start => $window) {
                $ids[] = $this->template->batch([[$window]])->ids;
                $before = array_fill(0, $this->template->firstAt(), AnnotatedText::IGNORED);
                $labels[] = Tensor::from([[...$before, ...array_slice($numbers, $start, count($window))]]);
            }
        }
        $width = max([1, ...array_map(static fn(Tensor $row): int => $row->size(1), $ids)]);
        $stack = static fn(array $rows, int $padding): Tensor => Tensor::cat([
            Tensor::zeros([0, $width], DType::Int64),
            ...array_map(static fn(Tensor $row): Tensor => F::pad(
                $row,
                [0, $width - $row->size(1)],
                value: $padding,
            ), $rows),
        ]);
        return Dataset::fromTensors($stack($ids, -1), $stack($labels, AnnotatedText::IGNORED));
    }
}
