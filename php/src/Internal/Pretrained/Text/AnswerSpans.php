<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use SplMinHeap;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * Collects candidate answers from the windows of a text, and scores them as transformers' pipeline does. A span's
 * score is the probability of its start times that of its end, and spans with the same text add up.
 *
 * @internal
 */
final class AnswerSpans
{
    /** How many spans each window gives, if they are extended to whole words. Several may then become the same. */
    private const CANDIDATES = 12;

    /** @var array<array-key, array{answer: string, start: int, end: int, score: float}> By their case-folded text. */
    private array $answers = [];

    /** The score of having no answer, in the window where that is least likely. */
    private ?float $noAnswer = null;

    public function __construct(
        private readonly string $text,
        private readonly TokenizedText $tokens,
        private readonly int $maxLength,
        private readonly bool $alignsToWords,
    ) {}

    /**
     * @param int $offset the place in the text of the window's first token
     * @param Tensor $opening the logits of start and end for the opening token, such as [CLS], which means no answer
     * @param Tensor $logits the same for each token of the text in the window
     */
    public function add(int $offset, Tensor $opening, Tensor $logits): void
    {
        /** @var array{non-empty-list<float>, non-empty-list<float>} $probabilities */
        $probabilities = Tensor::cat([$opening, $logits])->t()->softmax(1)->toArray();
        [$starts, $ends] = $probabilities;
        $this->noAnswer = min($this->noAnswer ?? INF, array_shift($starts) * array_shift($ends));
        foreach ($this->likeliest($starts, $ends) as [$score, $first, $last]) {
            [$first, $last] = [$offset + $first, $offset + $last];
            [$first, $last] = $this->alignsToWords
                ? $this->tokens->wholeWords($first, $last, $offset, $offset + count($ends))
                : [$first, $last];
            [$start, $end] = TokenizedText::trim(
                $this->text,
                $this->tokens->starts[$first],
                $this->tokens->ends[$last],
            );
            $answer = substr($this->text, $start, $end - $start);
            [[, $key]] = Tables::normalForms([$answer]);
            $this->answers[$key] ??= ['answer' => $answer, 'start' => $start, 'end' => $end, 'score' => 0.0];
            $this->answers[$key]['score'] += $score;
        }
    }

    /** @return array{answer: string, start: int, end: int, score: float} */
    public function best(bool $mayBeNone): array
    {
        $best = ['answer' => '', 'start' => 0, 'end' => 0, 'score' => $mayBeNone ? $this->noAnswer ?? 0.0 : 0.0];
        foreach ($this->answers as $answer) {
            $best = $answer['answer'] !== '' && $answer['score'] > $best['score'] ? $answer : $best;
        }
        return $best;
    }

    /**
     * @param list<float> $starts
     * @param list<float> $ends
     * @return list<array{float, int, int}> the score, first token and last token of the best spans, the best first
     */
    private function likeliest(array $starts, array $ends): array
    {
        /** @var SplMinHeap<array{float, int, int}> $best */
        $best = new SplMinHeap();
        $least = -1.0;
        foreach ($starts as $first => $start) {
            foreach (array_slice($ends, $first, $this->maxLength, preserve_keys: true) as $last => $end) {
                if (($start * $end) > $least) {
                    $best->insert([$start * $end, $first, $last]);
                    $least = count($best) > ($this->alignsToWords ? self::CANDIDATES : 1)
                        ? $best->extract()[0]
                        : $least;
                }
            }
        }
        return array_reverse([...$best]);
    }
}
