<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Chat;

use Talario\Internal\Grammars;
use Talario\Internal\Handle;
use Talario\Internal\Pretrained\Text\Vocabulary;
use Talario\Tensor;

/**
 * Keeps one reply within a grammar, by banning at each step the tokens that would leave it.
 *
 * @internal
 */
final class Constraint
{
    /** A token that the repository's settings ban keeps this score, since the grammar may allow no other. */
    private const LAST_RESORT = -1e30;

    /** The bytes of the reply so far, with the names of its special tokens. */
    public string $text = '';

    private readonly Handle $matcher;
    private int $accepted = 0;

    /**
     * @param string $grammar in llguidance's dialect of Lark
     * @param list<int> $endIds
     */
    public function __construct(
        Vocabulary $vocabulary,
        string $grammar,
        private readonly array $endIds,
    ) {
        // A forced stretch of text would be worked out at once, however long a schema makes it.
        $this->matcher = $vocabulary->matcher("%llguidance {\"no_forcing\": true}\n{$grammar}");
    }

    /** @param list<int> $ids all of the reply's tokens so far */
    public function follow(array $ids): void
    {
        for (; $this->accepted < count($ids); $this->accepted++) {
            $this->text .= Grammars::accept($this->matcher, $ids[$this->accepted]);
        }
    }

    /** @param list<int> $ids all of the reply's tokens so far */
    public function apply(Tensor $scores, array $ids): Tensor
    {
        $this->follow($ids);
        $allowed = Grammars::mask($this->matcher, count($scores), $this->endIds);
        return $scores->clampMin(self::LAST_RESORT)->where($allowed->to($scores->device()), -INF);
    }

    /** Whether the reply is complete, so that no step is needed to get the end token. */
    public function isFinished(): bool
    {
        return Grammars::isFinished($this->matcher);
    }
}
