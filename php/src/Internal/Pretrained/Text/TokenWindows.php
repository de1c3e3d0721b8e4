<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Closure;
use Talario\Dataset;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Support\Check;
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
     * @return ?Tensor a row for each token of all texts, or null if they have no tokens
     */
    public function logits(array $texts, int $batchSize, Closure $tag): ?Tensor
    {
        TokenizedText::expectRoom(array_sum(array_map(count(...), array_column($texts, 'ids'))));
        [$rows, $kept] = [[], []];
        foreach ($texts as $text) {
            foreach ($text->windows($this->size, $this->overlap) as $start => $ids) {
                $from = $start === 0 ? 0 : intdiv($this->overlap, 2);
                $isLast = ($start + count($ids)) === count($text->ids);
                $to = $isLast ? count($ids) : $this->size - $this->overlap + intdiv($this->overlap, 2);
                [$rows[], $kept[]] = [[$ids], [$this->template->firstAt() + $from, $to - $from]];
            }
        }
        $parts = $this->template->inBatches($rows, $batchSize, $tag);
        foreach ($kept as $row => [$from, $length]) {
            $parts[$row] = $parts[$row]->narrow(0, $from, $length);
        }
        return $parts === [] ? null : Tensor::cat($parts);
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
                $before = array_pad([], $this->template->firstAt(), AnnotatedText::IGNORED);
                $row = [...$before, ...array_slice($numbers, $start, count($window))];
                $labels[] = Tensor::from([array_pad(
                    $row,
                    count($window) + $this->template->size,
                    AnnotatedText::IGNORED,
                )]);
            }
        }
        return Dataset::fromTensors(Tokens::padded($ids), Tokens::padded($labels, AnnotatedText::IGNORED));
    }
}
