<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;

/**
 * A sentence for each label of a zero-shot classifier, such as 'This example is billing.', to pair with texts.
 *
 * @internal
 */
final class Hypotheses
{
    /** @var list<string> */
    public readonly array $labels;

    public readonly TokenTemplate $template;

    /** @var list<list<int>> The tokens of each label's sentence. */
    private array $ids = [];

    /** How many tokens a text and a hypothesis may have together. */
    private readonly int $room;

    /**
     * @param iterable<mixed, mixed> $labels
     * @param string $sentence each label goes in place of its `{}`
     */
    public function __construct(
        private readonly Vocabulary $vocabulary,
        int $maxTokens,
        iterable $labels,
        string $sentence,
    ) {
        if (!str_contains($sentence, '{}')) {
            throw new ArgumentException(
                'the hypothesisTemplate ' . Show::value($sentence) . ' has no {} for the label',
            );
        }
        [$labels, $seen] = [Texts::expect(TaskInputs::keyed($labels), 'label'), []];
        Check::atLeast('a zero-shot classifier', 1, ['the number of labels' => count($labels)]);
        [$this->labels, $this->template] = [array_values($labels), $vocabulary->template(isPair: true)];
        $this->room = $vocabulary->limit($maxTokens) - $this->template->size;
        foreach ($labels as $key => $label) {
            $ids = $vocabulary->encode(str_replace('{}', $label, $sentence), false, $this->room);
            $fault = match (true) {
                trim($label) === '' => 'is empty',
                array_key_exists($label, $seen) => 'repeats an earlier one',
                count($ids) >= $this->room => "leaves no room for a text in the model's context",
                default => null,
            };
            $this->ids[] = $fault === null ? $ids : throw new ArgumentException("label '{$key}' {$fault}");
            $seen[$label] = true;
        }
    }

    /**
     * @param int $label a position in `$labels`
     * @return array{list<int>, list<int>} the tokens of the text, truncated to fit, and those of the hypothesis
     */
    public function pair(string $text, int $label): array
    {
        return [$this->vocabulary->encode($text, false, $this->room - count($this->ids[$label])), $this->ids[$label]];
    }
}
