<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

/**
 * What the name of a column or a label says of it.
 *
 * @internal
 */
enum ColumnName: string
{
    private const BEINGS =
        '(cust(omer)?|client|user|patient|subject|participant|respondent|account|person|individual|member|student'
            . '|employee|borrower|applicant|player|driver|speaker|visitor'
            . '|kunde|cliente|usuario|paciente|utilisateur)';

    /** A person or thing of which a model will meet new ones. */
    case Entity =
        '/^('
            . self::BEINGS
            . 'n?( ?(id|no|nr|num|number|nummer|name|key|code|ref))?|id '
            . self::BEINGS
            . '|.+ '
            . self::BEINGS
            . ' (id|no|number|key)|id|e ?mail( address)?|(user|full) ?name)$/D';

    /** An id, if it has many values. With few, it is a category. */
    case Id = '/(^| )(id|uuid|guid)$|^id |^(name|company|firm|device|machine|session)$/D';

    /** A kind or a place, whose values later rows share. */
    case Kind =
        '/(^| )(cat(egory)?|type|class|status|level|grade|tier|plan|group|region|country|state|county|city|town|district|zip'
            . '|post(al)? ?code|zipcode|plz|gender|language|currency|channel|department|brand|colou?r)( (id|code|name))?$'
            . '|^(product|item|sku|store|shop|model)$/D';

    case Birth = '/birth|(^| )(born|dob|bday|bdate)( |$)|geb(urt|oren|oorte)|naiss|nacim|nasci|urodz/';

    case Time = '/^(date|datum|fecha|date ?time|time ?stamp|ts|time|day|week|month|quarter|year|period)$|.+ (date|at|time ?stamp)$/D';

    case Count = '/(^| )(count|cnt|qty|quantity|units|sold|sales|total|amount|age|days|visits|orders)( |$)|^(n|num|number|no) ./D';

    case Classes = '/(^| )(class|category|type|kind|digit|cluster|species|code|id|status|segment|topic)$/D';

    /** `customerID`, `Customer-Id` and `customer_id` are all read as `customer id`. */
    public function fits(string $name): bool
    {
        $words = preg_replace(['/(?<=\p{Ll})(?=\p{Lu})/u', '/[^\pL\pN]+/u'], ' ', $name);
        return preg_match($this->value, trim(strtolower((string) $words))) === 1;
    }
}
